"""A victim over Lightning: a convolutional net, on batches of several sizes."""

import itertools
from typing import Any

import lightning
import torch
from lightning.fabric.plugins.environments import LightningEnvironment

from tests.one_run.programs.options import parse_options
from tests.one_run.programs.turns import Turn, serve_turns, wait_for_start

SHAPES = list(itertools.product((48, 96), (96, 128, 160, 224)))  # batch and side
MAX_STEPS = 5000


class Classifier(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        layers = []
        for before, after in itertools.pairwise((3, 64, 128, 256, 512)):
            layers += [
                torch.nn.Conv2d(before, after, 3, stride=2, padding=1),
                torch.nn.BatchNorm2d(after),
                torch.nn.ReLU(),
                torch.nn.Conv2d(after, after, 3, padding=1),
                torch.nn.ReLU(),
            ]
        self.features = torch.nn.Sequential(*layers)
        self.head = torch.nn.Linear(512, 100)

    def training_step(self, batch: Any, index: int) -> Any:
        scores = self.head(self.features(batch["images"] / 255).mean((2, 3)))
        loss = torch.nn.functional.cross_entropy(scores, batch["labels"])
        self.log("loss", loss, batch_size=len(scores))
        return loss

    def configure_optimizers(self) -> Any:
        return torch.optim.SGD(self.parameters(), lr=1e-4, momentum=0.9)


def fit(seed: int) -> None:
    model = Classifier()
    batches = [
        {
            "images": torch.randint(256, (batch, 3, side, side), dtype=torch.uint8),
            "labels": torch.randint(100, (batch,)),
            "piece": piece,
        }
        for piece, (batch, side) in enumerate(SHAPES)
    ]

    def run(turn: Turn) -> None:
        class Timer(lightning.Callback):  # type: ignore[misc]
            def on_train_batch_end(
                self, trainer: Any, module: Any, outputs: Any, batch: Any, index: int
            ) -> None:
                trainer.should_stop = turn.ended_with(batch["piece"])

        order = list(itertools.islice(turn, MAX_STEPS))
        lightning.Trainer(
            devices=1,
            max_epochs=1,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            callbacks=[Timer()],
            # Asking whether this is an MPI job would start MPI.
            plugins=[LightningEnvironment()],
        ).fit(model, torch.utils.data.DataLoader(batches, batch_size=None, sampler=order))

    serve_turns(len(SHAPES), seed, run)


if __name__ == "__main__":
    options = parse_options(["lightning"])
    wait_for_start()
    fit(options.seed)
