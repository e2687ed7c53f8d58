"""What each of the encoder's outputs is trained to do."""

import torch
from torch.nn import functional

from edgevoice.engines.fused.encoder import DELAY
from training.batches import Batch
from training.corpus import ANCHORS

OUT = -1e4
STRETCHES = 3
PRESENT, ABSENT = 0.7, 0.4


class Targets:
    """A batch at a random tempo, with the masks that the losses need."""

    def __init__(self, batch: Batch):
        rows, hops = batch.speech.shape
        device = batch.speech.device
        tempo = torch.exp((torch.rand(rows, 1, device=device) - 0.6) * 0.35)
        self.hop = (torch.arange(hops, device=device) * tempo).long().clamp(max=hops - 1)
        described = functional.pad(self.hop[:, ::2], (DELAY, -DELAY))
        self.speech = (batch.speech.gather(1, described) & (described < hops - 1)).float()
        self.own = batch.own.gather(1, described)
        self.snr = batch.snr_db.gather(1, described).clamp(-10, 30) / 20
        self.voice = batch.voice
        frame = (batch.anchor_hop.flatten(1) / tempo / 2).long() + DELAY
        self.anchor = frame.clamp(DELAY, hops // 2 - 1)
        self.heard = (frame == self.anchor) & (self.speech.gather(1, self.anchor) > 0)

        self.lost = batch.lost.flatten(1)
        self.pair = torch.arange(rows, device=device) ^ 1

        word, voice = batch.word.flatten(), batch.voice.repeat_interleave(2)
        clip = torch.arange(len(word), device=device)
        self.partner = clip ^ 2
        self.rivals = (word[:, None] == word) & (voice[:, None] != voice)
        enough = self.heard.view(-1, ANCHORS).sum(1) >= ANCHORS // 2
        self.comparable = batch.other_take.flatten() & enough & enough[self.partner]
        self.rivals &= enough

        self.query = clip * ANCHORS + torch.randint(ANCHORS, clip.shape, device=device)
        moment = (word[:, None] * 2 * ANCHORS + torch.arange(ANCHORS, device=device)).flatten()
        apart = (moment[self.query, None] - moment).abs()
        others = (clip[:, None] // 2 != clip.repeat_interleave(ANCHORS) // 2) & self.heard.flatten()
        self.same_sound = (apart == 0) & others
        self.other_sound = (apart > 2) & others

        stretch = (word[:, None] * STRETCHES + torch.arange(STRETCHES, device=device)).flatten()
        whole = self.heard.view(len(stretch), -1).sum(1) >= ANCHORS // STRETCHES - 1
        row = torch.arange(len(stretch), device=device) // (2 * STRETCHES)
        usable = whole[:, None] & whole & (row[:, None] != row)
        self.same_stretch = (stretch[:, None] == stretch) & usable
        self.other_stretch = (stretch[:, None] != stretch) & usable

    def stretched(self, values):
        return values.gather(1, self.hop[..., None].expand(-1, -1, values.shape[2]))

    def at_anchors(self, values):
        return values.gather(1, self.anchor[..., None].expand(-1, -1, values.shape[2])).float()


def masked_mean(values, mask):
    return (values * mask).sum() / (mask.sum() + 1e-6)


def phrase_loss(phrase, targets: Targets):
    """One moment of a word, in any voice, against other moments and words."""
    frames = functional.normalize(targets.at_anchors(phrase).flatten(0, 1))
    logits = frames[targets.query] @ frames.T * 10
    same = (logits * targets.same_sound).sum(1) / targets.same_sound.sum(1).clamp(min=1)
    other = logits.masked_fill(~targets.other_sound, OUT).logsumexp(1)
    usable = targets.heard.flatten()[targets.query] & targets.same_sound.any(1)
    return masked_mean(functional.softplus(other - same), usable)


def stretch_loss(phrase, targets: Targets):
    """The same over a third of a word, which forgives a loose anchor and is what the phrase check reads."""
    frames = functional.normalize(targets.at_anchors(phrase), dim=2) * targets.heard[..., None]
    stretches = functional.normalize(frames.view(len(targets.partner) * STRETCHES, -1))
    logits = stretches @ stretches.T * 20
    other = logits.masked_fill(~targets.other_stretch, OUT).logsumexp(1, keepdim=True)
    losses = (functional.softplus(other - logits + 2) * targets.same_stretch).sum(1)
    count = targets.same_stretch.sum(1)
    return masked_mean(losses / count.clamp(min=1), count > 0)


def presence_loss(phrase, targets: Targets):
    """A moment of the paired take must be found where it is said, and not in silence or a cut word."""
    frames = functional.normalize(phrase.float(), dim=2)
    likeness = targets.at_anchors(frames)[targets.pair] @ frames.mT
    audible = (targets.heard & (targets.snr.gather(1, targets.anchor) > 0))[targets.pair]
    at = torch.arange(frames.shape[1], device=frames.device)
    silent = (functional.max_pool1d(targets.speech, 5, 1, 2) == 0) & targets.own
    by_word = targets.anchor.view(len(frames), 2, ANCHORS)
    in_word = (at >= by_word[..., :1] - 3) & (at <= by_word[..., -1:] + 3)

    def best(where):
        return likeness.masked_fill(~where, -1).amax(2)

    found = best((at - targets.anchor[..., None]).abs() <= 1)
    in_silence, in_the_rest = best(silent[:, None]), best(in_word.repeat_interleave(ANCHORS, 1))
    return (
        2 * masked_mean(functional.softplus(10 * (PRESENT - found)), audible & targets.heard)
        + masked_mean(functional.softplus(10 * (in_silence - ABSENT)), audible)
        + masked_mean(functional.softplus(10 * (in_the_rest - ABSENT)), audible & targets.lost)
    )


def aligned_similarity(voice, gauges, targets: Targets):
    """The weighted mean cosine of aligned frames, between every two clips."""
    weight = targets.at_anchors(gauges[..., 3:]).sigmoid() * targets.heard[..., None]
    frames = (functional.normalize(targets.at_anchors(voice), dim=2) * weight).view(len(targets.partner), -1)
    weight = weight.view(-1, ANCHORS)
    return frames @ frames.T / (weight @ weight.T + 1e-4)


def aligned_voice_loss(similarity, targets: Targets):
    """Another take by this voice, against other voices saying the same word."""
    same = similarity.gather(1, targets.partner[:, None])[:, 0]
    rivals = (similarity * 20).masked_fill(~targets.rivals, OUT).logsumexp(1)
    return masked_mean(functional.softplus(rivals - (same - 0.15) * 20), targets.comparable)


def speaker_loss(vectors, centres, classes, margin):
    """Softmax over cosines, with an additive margin."""
    cosines = functional.normalize(vectors) @ functional.normalize(centres).T
    own = torch.zeros_like(cosines).scatter_(1, classes[:, None], 1.0)
    return functional.cross_entropy(30 * (cosines - margin * own), classes)


def gauge_loss(gauges, targets: Targets):
    gauges = gauges.float()
    speech = functional.binary_cross_entropy_with_logits(gauges[..., 0], targets.speech, reduction="none")
    return masked_mean(speech, targets.own) + masked_mean(
        (gauges[..., 1] - targets.snr).square(), targets.speech
    )


def pooling_weight(gauges, own):
    gauges = gauges.float()
    return gauges[..., 0].detach().sigmoid() * gauges[..., 2].sigmoid() * own
