"""The encoder's training loop. It uses a GPU if there is one, and resumes from its checkpoint."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from edgevoice.adapters.workers import usable_cores
from training.encoder import losses
from training.encoder.batches import Batch, Batches
from training.encoder.network import EMBEDDING, Encoder, Layer

ROWS, MARGIN = 64, 0.2
MATRIX_RATE, CENTRE_RATE, OTHER_RATE, DECAY = 3e-3, 1e-2, 3e-3, 0.1
CHECKPOINT_STEPS = 250
LOSS_WEIGHTS = {
    "speaker": 0.7,
    "pair": 0.4,
    "aligned voice": 1,
    "moment": 0.4,
    "stretch": 1,
    "presence": 0.6,
    "gauges": 1,
}


class Learner(nn.Module):
    """The encoder, with a centre for each voice that it learns to tell apart."""

    def __init__(self, voices: int) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.centres = nn.Parameter(0.03 * torch.randn(voices, EMBEDDING))

    def forward(self, batch: Batch, margin: Tensor) -> Tensor:
        """The losses, in the order of their weights."""
        with torch.autocast(margin.device.type, torch.bfloat16):
            outputs = self.encoder(batch.spectrum, batch.epochs)
        targets, embeddings = losses.Targets(batch), self.encoder.embed(outputs, batch.own)
        each = (
            losses.speaker_loss(embeddings, self.centres, targets, margin),
            losses.pair_loss(embeddings, targets),
            losses.aligned_voice_loss(outputs.voice, outputs.gauges, targets),
            losses.moment_loss(outputs.phrase, targets),
            losses.stretch_loss(outputs.phrase, targets),
            losses.presence_loss(outputs.phrase, targets),
            losses.gauge_loss(outputs.gauges, targets),
        )
        return torch.stack(each)

    def optimisers(self) -> list[torch.optim.Optimizer]:
        """Muon learns more from each batch than Adam does, but suits only the hidden layers."""
        hidden = [layer.weight for layer in self.modules() if isinstance(layer, Layer)]
        rest = [each for each in self.encoder.parameters() if all(each is not other for other in hidden)]
        groups = [{"params": rest, "lr": OTHER_RATE}, {"params": [self.centres], "lr": CENTRE_RATE}]
        return [
            torch.optim.Muon(hidden, MATRIX_RATE, DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.02, fused=True),
        ]


def train(split: Path, checkpoint: Path, cycles: Sequence[int], seed: int) -> tuple[Encoder, list[str]]:
    """`cycles` are in steps. Also returns the log: a line of mean losses for each checkpoint."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_num_threads(1)  # The other cores draw batches, and the rounding does not depend on how many.
    torch.manual_seed(seed)
    batches, steps = Batches(split, ROWS, seed), sum(cycles)
    learner = Learner(batches.utterances.voices).to(device)
    optimisers, weights = learner.optimisers(), torch.tensor(list(LOSS_WEIGHTS.values()), device=device)
    schedules = [torch.optim.lr_scheduler.LambdaLR(each, partial(_rate, cycles)) for each in optimisers]
    parts: list[Any] = [learner, *optimisers, *schedules]
    log: list[str] = []
    first, minutes = 0, 0.0
    if checkpoint.exists():
        first, minutes, log, states = torch.load(checkpoint, map_location=device)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    compiled, started, recent = torch.compile(learner), monotonic() - 60 * minutes, []
    left = range(first + 1, steps + 1)
    drawn = DataLoader(batches, None, sampler=left, num_workers=usable_cores() - 1)
    for step, (torch_seed, batch) in zip(left, drawn, strict=True):
        torch.manual_seed(torch_seed)
        margin = torch.tensor(MARGIN * min(1, step / cycles[0] / 0.4), device=device)
        # Compiled padding reads just outside its input, which is fatal in a worker's shared memory.
        each = compiled(Batch(*(values.to(device, copy=True) for values in batch)), margin)
        learner.zero_grad()
        (each @ weights).backward()
        nn.utils.clip_grad_norm_(learner.encoder.parameters(), 5, error_if_nonfinite=True)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        recent.append(each.detach())
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            means, recent = zip(LOSS_WEIGHTS, torch.stack(recent).mean(0), strict=True), []
            minutes = (monotonic() - started) / 60
            log.append(f"step {step}, {minutes:.0f} min: " + ", ".join(f"{k} {v:.2f}" for k, v in means))
            print(log[-1], flush=True)
            states = [part.state_dict() for part in parts]
            torch.save((step, minutes, log, states), checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
    return learner.encoder.eval(), log


def _rate(cycles: Sequence[int], step: int) -> float:
    """It warms up, holds and falls in each cycle. Adding a cycle carries a finished run on."""
    if step > cycles[0]:
        return _rate(cycles[1:], step - cycles[0])
    done = step / cycles[0]
    return min(done / 0.02 + 0.02, 1, (1 - done) / 0.7 + 0.005)
