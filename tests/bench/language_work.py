"""usage: language_work.py decode|serve|trainer [profiler]

Works for ever, and prints the steps so far and their time after each.
"""

import random
import sys
import tempfile
import time
from typing import Any, Dict, List

import torch
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)

from tests.bench.step_clock import StepClock
from tests.one_run.programs.language_model import VOCABULARY, llama


def decode() -> None:
    """A step is a token."""
    model, clock = llama(2048, 4), StepClock()

    class Tokens:
        def put(self, _: Any) -> None:
            clock.stop()
            clock.start()

        def end(self) -> None:
            pass

    prompt = torch.randint(3, VOCABULARY, (4, 32)).cuda()
    while True:
        model.generate(input_ids=prompt, attention_mask=torch.ones_like(prompt), do_sample=False,
                       min_new_tokens=256, max_new_tokens=256, streamer=Tokens())


def serve() -> None:
    """Its requests are short, so that there are enough of them for a 99th percentile."""
    model, clock = llama(2048, 2), StepClock()
    prompt = torch.randint(3, VOCABULARY, (1, 64))
    with torch.inference_mode():
        while True:
            time.sleep(random.expovariate(2000))
            clock.start()
            model(input_ids=prompt.cuda()).logits[0, -1].argmax().item()
            clock.stop()


def train() -> None:
    config = BertConfig(vocab_size=VOCABULARY, num_hidden_layers=4, max_position_embeddings=1024)

    def collate(rows: List[Dict[str, int]]) -> Dict[str, Any]:
        tokens = torch.randint(VOCABULARY, (64, 32 + 16 * random.randrange(22)))
        return {"input_ids": tokens, "labels": torch.randint(2, (64,))}

    class Progress(TrainerCallback):  # type: ignore[misc]
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            print(f"\nsteps {state.global_step} {time.monotonic():.9f}", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            output_dir=folder,
            per_device_train_batch_size=1,  # a row stands for a whole batch
            per_device_eval_batch_size=1,
            num_train_epochs=10000,
            learning_rate=1e-6,
            eval_strategy="steps",
            eval_steps=500,
            logging_steps=50,
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
            remove_unused_columns=False,
        )
        Trainer(
            model=BertForSequenceClassification(config).to("cuda", torch.bfloat16),
            args=arguments,
            data_collator=collate,
            train_dataset=[{"row": row} for row in range(10000)],
            eval_dataset=[{"row": row} for row in range(12)],
            callbacks=[Progress()],
        ).train()


if __name__ == "__main__":
    torch.backends.cuda.enable_cudnn_sdp(False)  # it is compiled anew for each length
    {"decode": decode, "serve": serve, "trainer": train}[sys.argv[1]]()
