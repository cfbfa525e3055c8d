"""Victims over transformers, with random weights: generation, a token server and a Trainer."""

import json
import random
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Dict, List

import torch
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    LlamaConfig,
    LlamaForCausalLM,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)

from tests.one_run.programs.options import parse_options
from tests.one_run.programs.turns import EVALUATION, Turn, serve_turns, wait_for_start

DEVICE = "cuda"
VOCABULARY = 16000
MAX_STEPS = 5000


def llama(width: int, layers: int) -> Any:
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=width,
        intermediate_size=3 * width,
        num_hidden_layers=layers,
        num_attention_heads=16,
        num_key_value_heads=16,
        max_position_embeddings=4096,
        pad_token_id=0,
    )
    with torch.device(DEVICE):
        return LlamaForCausalLM(config).to(torch.bfloat16).eval()


def complete(model: Any, batch: int, length: int, tokens: int) -> Any:
    prompt = torch.randint(3, VOCABULARY, (batch, length)).to(DEVICE)
    output = model.generate(
        input_ids=prompt,
        attention_mask=torch.ones_like(prompt),
        min_new_tokens=tokens,
        max_new_tokens=tokens,
        do_sample=False,
    )
    return output[:, length:].tolist()


def generate(seed: int) -> None:
    model, chance = llama(2048, 6), random.Random(seed)
    prompts = [
        (chance.choice((2, 4, 8, 16)), round(24 * 40 ** chance.random()), chance.randint(3, 14))
        for _ in range(20)
    ]

    def run(turn: Turn) -> None:
        def answer(piece: int) -> None:
            batch, length, tokens = prompts[piece]
            complete(model, batch, turn.scaled(length), turn.scaled(tokens))

        turn.repeat(answer)

    serve_turns(len(prompts), seed, run)


def serve(seed: int) -> None:
    """Each answer says when its request was taken and finished."""
    model = llama(2048, 4)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            start = time.time()
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            tokens = complete(model, 1, request["length"], request["tokens"])
            body = json.dumps({"tokens": tokens, "start": start, "end": time.time()}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *arguments: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print("ready", server.server_address[1], flush=True)
    input()
    server.shutdown()


def fine_tune(seed: int) -> None:
    config = BertConfig(vocab_size=VOCABULARY, num_hidden_layers=4, max_position_embeddings=1024)
    with torch.device(DEVICE):
        model = BertForSequenceClassification(config).to(torch.bfloat16)
    chance = random.Random(seed)
    lengths = [chance.randint(32, 384) for _ in range(24)]

    def run(turn: Turn) -> None:
        pieces = [piece for piece, _ in zip(turn, range(MAX_STEPS))]

        def collate(rows: List[Dict[str, int]]) -> Dict[str, Any]:
            tokens = torch.randint(VOCABULARY, (64, turn.scaled(lengths[rows[0]["piece"]])))
            return {"input_ids": tokens, "labels": torch.randint(2, (64,))}

        class Timer(TrainerCallback):  # type: ignore[misc]
            def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
                control.should_training_stop = turn.ended_with(pieces[state.global_step - 1])

            def on_evaluate(self, args: Any, state: Any, control: Any, **_: Any) -> None:
                turn.ended_with(EVALUATION)

        class OrderedTrainer(Trainer):  # type: ignore[misc]
            def _get_train_sampler(self, *_: Any) -> Any:
                return torch.utils.data.SequentialSampler(pieces)

        with tempfile.TemporaryDirectory() as folder:
            arguments = TrainingArguments(
                output_dir=folder,
                per_device_train_batch_size=1,  # a row stands for a whole batch
                per_device_eval_batch_size=1,
                num_train_epochs=1,
                learning_rate=1e-6,
                eval_strategy="steps",
                eval_steps=20,
                logging_steps=10,
                save_strategy="no",
                report_to=[],
                disable_tqdm=True,
                remove_unused_columns=False,
            )
            OrderedTrainer(
                model=model,
                args=arguments,
                data_collator=collate,
                train_dataset=[{"piece": piece} for piece in pieces],
                eval_dataset=[{"piece": piece} for piece in range(12)],
                callbacks=[Timer()],
            ).train()

    serve_turns(len(lengths), seed, run)


if __name__ == "__main__":
    JOBS = {"generate": generate, "serve": serve, "trainer": fine_tune}
    options = parse_options(JOBS)
    # cuDNN's attention is compiled anew for each length, which no warm-up could cover.
    torch.backends.cuda.enable_cudnn_sdp(False)
    wait_for_start()
    JOBS[options.job](options.seed)
