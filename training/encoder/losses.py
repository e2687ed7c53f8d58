"""What each of the encoder's outputs is trained to do."""

import torch
from torch import Tensor
from torch.nn import functional

from edgevoice.engines.fused.encoder import DELAY
from training.encoder.anchors import ANCHORS
from training.encoder.batches import Batch
from training.encoder.utterances import SPEEDS

OUT = -1e4
STRETCHES = 3
PRESENT, ABSENT = 0.7, 0.4


class Targets:
    """A batch, with the masks that the losses share. A clip is one slot of one row."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.speech = batch, batch.speech.float()
        self.anchor = batch.anchor.flatten(1).clamp(DELAY, batch.speech.shape[1] - 1)
        self.heard = (batch.anchor.flatten(1) == self.anchor) & batch.speech.gather(1, self.anchor)
        self.word = batch.word.flatten()
        self.clip = self.count(len(self.word))

    def count(self, stop: int) -> Tensor:
        return torch.arange(stop, device=self.speech.device)

    def at_anchors(self, values: Tensor) -> Tensor:
        return values.gather(1, self.anchor[..., None].expand(-1, -1, values.shape[2]))


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / (mask.sum() + 1e-6)


def moment_loss(phrase: Tensor, targets: Targets) -> Tensor:
    """Some moments of each word, in any voice, against other moments and words."""
    frames, heard = functional.normalize(targets.at_anchors(phrase).flatten(0, 1)), targets.heard.flatten()
    place = targets.count(len(frames))
    query = place[::4] + torch.randint_like(place[::4], 4)
    moment, row = targets.word[place // ANCHORS] * 2 * ANCHORS + place % ANCHORS, place // (2 * ANCHORS)
    apart, others = (moment[query, None] - moment).abs(), (row[query, None] != row) & heard
    same_sound, logits = (apart == 0) & others, frames[query] @ frames.T * 10
    same = (logits * same_sound).sum(1) / same_sound.sum(1).clamp(min=1)
    other = logits.masked_fill(~((apart > 2) & others), OUT).logsumexp(1)
    return masked_mean(functional.softplus(other - same), heard[query] & same_sound.any(1))


def stretch_loss(phrase: Tensor, targets: Targets) -> Tensor:
    """The same over a third of a word, which forgives a loose anchor and is what the phrase check reads."""
    stretch = (targets.word[:, None] * STRETCHES + targets.count(STRETCHES)).flatten()
    whole = targets.heard.view(len(stretch), -1).sum(1) >= ANCHORS // STRETCHES - 1
    row = targets.count(len(stretch)) // (2 * STRETCHES)
    usable, same = whole[:, None] & whole & (row[:, None] != row), stretch[:, None] == stretch
    frames = functional.normalize(targets.at_anchors(phrase), dim=2) * targets.heard[..., None]
    stretches = functional.normalize(frames.view(len(stretch), -1))
    logits = stretches @ stretches.T * 20
    other = logits.masked_fill(same | ~usable, OUT).logsumexp(1, keepdim=True)
    losses, count = (functional.softplus(other - logits + 2) * (same & usable)).sum(1), (same & usable).sum(1)
    return masked_mean(losses / count.clamp(min=1), count > 0)


def presence_loss(phrase: Tensor, targets: Targets) -> Tensor:
    """A moment of the paired take must be found where it is said, and not in silence or a cut word."""
    batch, frames, pair = targets.batch, functional.normalize(phrase, dim=2), targets.count(len(phrase)) ^ 1
    likeness = targets.at_anchors(frames)[pair] @ frames.mT
    audible = (targets.heard & (batch.snr_db.gather(1, targets.anchor) > 0))[pair]
    at = targets.count(frames.shape[1])
    silent = (functional.max_pool1d(targets.speech, 5, 1, 2) == 0) & batch.own
    by_word = targets.anchor.view(len(frames), 2, ANCHORS)
    in_word = (at >= by_word[..., :1] - 3) & (at <= by_word[..., -1:] + 3)

    def best(where: Tensor) -> Tensor:
        return likeness.masked_fill(~where, -1).amax(2)

    found = best((at - targets.anchor[..., None]).abs() <= 1)
    in_silence, in_the_rest = best(silent[:, None]), best(in_word.repeat_interleave(ANCHORS, 1))
    return (
        2 * masked_mean(functional.softplus(10 * (PRESENT - found)), audible & targets.heard)
        + masked_mean(functional.softplus(10 * (in_silence - ABSENT)), audible)
        + masked_mean(functional.softplus(10 * (in_the_rest - ABSENT)), audible & batch.lost.flatten(1))
    )


def aligned_voice_loss(voice: Tensor, gauges: Tensor, targets: Targets) -> Tensor:
    """Another take by this voice, against other voices saying the word.

    It must beat its own rivals, and those of the whole batch too: a lock has one threshold for every channel.
    """
    weight = targets.at_anchors(gauges[..., 3:]).sigmoid() * targets.heard[..., None]
    frames = (functional.normalize(targets.at_anchors(voice), dim=2) * weight).view(len(targets.clip), -1)
    weight = weight.view(-1, ANCHORS)
    logits = 20 * frames @ frames.T / (weight @ weight.T + 1e-4)
    partner, speaker = targets.clip ^ 2, targets.batch.voice.repeat_interleave(2)
    enough = targets.heard.view(-1, ANCHORS).sum(1) >= ANCHORS // 2
    rivals = (
        (targets.word[:, None] == targets.word) & (speaker[:, None] != speaker) & enough & enough[:, None]
    )
    own_rivals = logits.masked_fill(~rivals, OUT).logsumexp(1)
    all_rivals = own_rivals.logsumexp(0) - rivals.any(1).sum().clamp(min=1).log()
    same = logits[targets.clip, partner] - 3
    losses = functional.softplus(own_rivals - same) + functional.softplus(all_rivals - same)
    return masked_mean(losses / 2, targets.batch.retaken.flatten() & enough & enough[partner])


def speaker_loss(embeddings: Tensor, centres: Tensor, targets: Targets, margin: Tensor) -> Tensor:
    """Softmax over cosines, with an additive margin."""
    cosines, voice = embeddings @ centres.T / centres.norm(dim=1), targets.batch.voice
    own = voice[:, None] == targets.count(len(centres))
    return functional.cross_entropy(30 * (cosines - margin * own), voice)


def pair_loss(embeddings: Tensor, targets: Targets) -> Tensor:
    """Another take by this voice, against other voices. Two must not grow alike by sharing a channel."""
    batch, rows, logits = targets.batch, targets.count(len(embeddings)), 20 * embeddings @ embeddings.T
    rivals = logits.masked_fill(batch.voice[:, None] == batch.voice, OUT).logsumexp(1)
    retakes = masked_mean(functional.softplus(rivals - logits[rows, rows ^ 1] + 3), batch.retaken[:, 0])
    person = batch.voice // len(SPEEDS)
    sharing = (batch.channel[:, None] == batch.channel) & (person[:, None] != person)
    return retakes + 2 * masked_mean(functional.softplus(logits - 5), sharing)


def gauge_loss(gauges: Tensor, targets: Targets) -> Tensor:
    speech = functional.binary_cross_entropy_with_logits(gauges[..., 0], targets.speech, reduction="none")
    snr = (gauges[..., 1] - targets.batch.snr_db.clamp(-10, 30) / 20).square()
    return masked_mean(speech, targets.batch.own) + masked_mean(snr, targets.speech)
