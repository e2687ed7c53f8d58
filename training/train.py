"""Trains the encoder and writes the package's weights: python -m training.train TRAIN_SPLIT

It uses a GPU if there is one. Run again after an interruption, and it resumes from its checkpoint.
"""

import argparse
from pathlib import Path

import torch
from torch import nn

from edgevoice.engines.fused.encoder import WEIGHTS
from training import corpus, losses
from training.batches import SPEEDS, Batches
from training.export import export
from training.features import Features
from training.network import Encoder, Shape

RATE, DECAY, MARGIN = 4e-3, 0.1, 0.2
CHECKPOINT_STEPS = 100
BLANK = 3
"""A middling band level."""


class Learner(nn.Module):
    """The encoder, with a centre for each voice and timbre that it learns to tell apart."""

    def __init__(self, shape: Shape, speakers: int):
        super().__init__()
        self.encoder = Encoder(shape)
        self.voices = nn.Parameter(0.05 * torch.randn(speakers * len(SPEEDS), shape.voiceprint))
        self.timbres = nn.Parameter(0.05 * torch.randn(speakers, shape.timbre))

    def forward(self, spectrum, epochs, targets: losses.Targets, margin: float):
        with torch.autocast(spectrum.device.type, torch.bfloat16):
            phrase, voice, gauges, wide = self.encoder(masked(spectrum), epochs)
        voiceprint, timbre = self.encoder.pool(wide, losses.pooling_weight(gauges, targets.own))
        return (
            losses.speaker_loss(voiceprint, self.voices, targets.voice, margin)
            + 0.5 * losses.speaker_loss(timbre, self.timbres, targets.voice // len(SPEEDS), margin)
            + losses.aligned_voice_loss(losses.aligned_similarity(voice, gauges, targets), targets)
            + 0.3 * losses.phrase_loss(phrase, targets)
            + 0.8 * losses.stretch_loss(phrase, targets)
            + 0.5 * losses.presence_loss(phrase, targets)
            + losses.gauge_loss(gauges, targets)
        )


def masked(spectrum):
    """In half of the rows, blank a few bands; in half, a few hops."""
    rows, hops, bands = spectrum.shape

    def stripe(size, widest):
        first, width, used = torch.rand(3, rows, 1, device=spectrum.device)
        at = torch.arange(size, device=spectrum.device) - first * size
        return (at >= 0) & (at < width * widest * (used < 0.5))

    return spectrum.masked_fill(stripe(bands, bands / 8)[:, None] | stripe(hops, 10)[:, :, None], BLANK)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    parser.add_argument("--checkpoint", type=Path, default=Path("training.checkpoint"))
    parser.add_argument("--steps", type=int, default=19_500)
    parser.add_argument("--rows", type=int, default=384)
    parser.add_argument("--without-tespap", action="store_true", help="for the ablation")
    args = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    speech = corpus.load(args.split)
    batches = Batches(speech, *corpus.annotate(speech), args.rows, device)
    features = Features().to(device)
    learner = Learner(Shape(epochs=not args.without_tespap), len(speech.speaker_names))
    learner.to(device, memory_format=torch.channels_last)
    groups = [
        {
            "params": [p for p in learner.parameters() if (p.ndim > 1) == decays],
            "weight_decay": DECAY * decays,
        }
        for decays in (True, False)
    ]
    optimiser, first = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True), 0
    if args.checkpoint.exists():
        first, learner_state, optimiser_state = torch.load(args.checkpoint, map_location=device)
        learner.load_state_dict(learner_state)
        optimiser.load_state_dict(optimiser_state)

    for step in range(first, args.steps):
        torch.manual_seed(step)
        done = step / args.steps
        for group in optimiser.param_groups:
            group["lr"] = RATE * min(done / 0.04 + 0.01, 1, (1 - done) / 0.7 + 0.005)
        batch = batches.draw()
        targets = losses.Targets(batch)
        inputs = map(targets.stretched, (features.spectrum(batch.audio), features.epochs(batch.audio)))
        loss = learner(*inputs, targets, MARGIN * min(1, done / 0.3))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(learner.encoder.parameters(), 5)
        optimiser.step()
        if (step + 1) % CHECKPOINT_STEPS == 0:
            print(f"step {step + 1}: loss {loss.item():.2f}", flush=True)
            partial = args.checkpoint.with_suffix(".partial")
            torch.save((step + 1, learner.state_dict(), optimiser.state_dict()), partial)
            partial.replace(args.checkpoint)
    export(learner.encoder.eval(), features, args.output)
    args.checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
