"""Pretrained image networks from timm and torchvision, without their last layer."""

import hashlib
import warnings
from functools import cache
from typing import TYPE_CHECKING

from tlcore.data.cache import DataError

if TYPE_CHECKING:
    from torch import nn

    from tlcore.data.networks import Backbone

#: Short names, with the library's name for each and the revision of its weights.
NAMED = {
    "alexnet": ("torchvision:alexnet", "IMAGENET1K_V1"),
    "mobilenet": ("mobilenetv3_small_100.lamb_in1k", "76b303ec28c466e9df37f4745dfb7aef20ab87ae"),
    "resnet18": ("resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"),
    "resnet50": ("resnet50.tv_in1k", "78f3ecfdb38e06d9b8397f662e7ab8fee96026fa"),
    "dinov2": ("vit_small_patch14_dinov2.lvd142m", "4610ca143709d58a633b6397a74412c2c3842454"),
}
#: Roughly what each takes on one core, by which a time budget is planned.
SECONDS_AN_IMAGE = {"mobilenet": 0.01, "resnet18": 0.05, "resnet50": 0.11, "dinov2": 0.19}
#: Before a name, this means the network without its top blocks.
LOWER_PART = "lower:"


def _resolve(name: str) -> tuple[str, str | None]:
    return NAMED.get(name) or (name, dict(NAMED.values()).get(name))


@cache
def revision(name: str) -> str:
    """What identifies the weights: a pinned revision, or else a hash of the weights themselves."""
    if name.startswith(LOWER_PART):
        return LOWER_PART + revision(name.removeprefix(LOWER_PART))
    model, pinned = _resolve(name)
    if pinned:
        return f"{model}@{pinned}"
    digest = hashlib.sha256()
    for tensor in load_backbone(name).state_dict().values():
        digest.update(tensor.numpy().tobytes())
    return f"{model}@{digest.hexdigest()[:40]}"


def load_backbone(name: str) -> "Backbone":
    """A network from image bytes to features.

    `name` is ``alexnet``, ``mobilenet``, ``resnet18``, ``resnet50``, ``dinov2``, any timm model, or
    ``torchvision:<model>``. The prefix ``random:`` gives seeded, untrained weights.
    """
    import torch

    from tlcore.data import networks

    if name.startswith(LOWER_PART):
        return networks.split(load_backbone(name.removeprefix(LOWER_PART)))[0]
    pretrained = not name.startswith("random:")
    model, pinned = _resolve(name.removeprefix("random:"))
    build = networks.from_torchvision if model.startswith("torchvision:") else networks.from_timm
    try:
        with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "IProgress not found")  # in a notebook without widgets
            torch.manual_seed(0)
            return build(model.removeprefix("torchvision:"), pinned, pretrained).eval()
    except (OSError, RuntimeError, ValueError) as error:
        raise DataError(
            f"Cannot load the backbone {name!r}: {error}. Use {', '.join(NAMED)}, a timm model or "
            "torchvision:<model>; the weights are downloaded on first use."
        ) from error


def load_top_blocks(name: str) -> "nn.Module":
    """The rest of the network `name`: it maps the features of ``lower:<name>`` to those of `name`."""
    from tlcore.data import networks

    return networks.split(load_backbone(name))[1].eval()
