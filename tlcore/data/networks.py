"""Give timm's and torchvision's networks one interface, and tune them for inference."""

from typing import Any

import torch
from torch import nn

# Fine-tuning the top of a MobileNetV3 trains this many of its stages, and the layer after them.
_TOP_STAGES = 2
# The mean and the deviation of each colour, by which torchvision's networks expect pixels to be standardised.
_IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class Backbone(nn.Module):
    """Maps a batch of byte images, 3 × `size` × `size`, to the network's last hidden layer."""

    mean: torch.Tensor
    deviation: torch.Tensor

    def __init__(self, network: nn.Module, size: int, mean: tuple, deviation: tuple) -> None:
        super().__init__()
        self.network = network
        self.size = size
        self.register_buffer("mean", 255 * torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(deviation).view(3, 1, 1))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        images = images.contiguous(memory_format=torch.channels_last)
        return self.network((images - self.mean) / self.deviation)


def from_timm(name: str, revision: str | None, pretrained: bool) -> Backbone:
    """A timm model. DINOv2 takes 224 pixels like the others, in place of its native 518."""
    import timm

    options: dict = {"img_size": 224} if "dinov2" in name else {}
    if revision:
        options["pretrained_cfg_overlay"] = {"hf_hub_id": f"timm/{name}@{revision}"}
    network = timm.create_model(name, pretrained=pretrained, num_classes=0, **options)
    config = timm.data.resolve_model_data_config(network)
    return Backbone(network, options.get("img_size", config["input_size"][-1]), config["mean"], config["std"])


def from_torchvision(name: str, revision: str | None, pretrained: bool) -> Backbone:
    """A torchvision classifier with its last linear layer removed; AlexNet then gives fc7."""
    from torchvision.models import get_model, get_model_weights

    weights = get_model_weights(name)[revision or "DEFAULT"]
    network = get_model(name, weights=weights if pretrained else None)
    linear = [path for path, module in network.named_modules() if isinstance(module, nn.Linear)]
    if linear:
        network.set_submodule(linear[-1], nn.Identity())
    return Backbone(network, weights.transforms().crop_size[0], *_IMAGENET)


def split(backbone: Backbone) -> tuple[Backbone, nn.Module]:
    """Cut a MobileNetV3 before its last two stages. The lower part's output is flattened, so it caches like features.

    The two parts in turn compute what the whole does.
    """
    whole: Any = backbone.network
    if type(whole).__name__ != "MobileNetV3":
        raise ValueError("only timm's MobileNetV3 networks can be cut into a lower and an upper part")
    lower = nn.Sequential(whole.conv_stem, whole.bn1, whole.blocks[:-_TOP_STAGES]).eval()
    with torch.no_grad():
        shape = lower(torch.zeros(1, 3, backbone.size, backbone.size)).shape[1:]
    head = (whole.global_pool, whole.conv_head, whole.norm_head, whole.act2, whole.flatten)
    upper = nn.Sequential(nn.Unflatten(1, shape), _ChannelsLast(), whole.blocks[-_TOP_STAGES:], *head)
    backbone.network = nn.Sequential(lower, nn.Flatten())
    return backbone, upper


class _ChannelsLast(nn.Module):
    """Lays images out in the order in which convolutions are fastest."""

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return images.contiguous(memory_format=torch.channels_last)


class _OneDNNLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.layer.weight, self.layer.bias, "none", [], "")


def for_inference(backbone: Backbone, device: str) -> nn.Module:
    """The same function, faster. The backbone is changed in place and can no longer be trained."""
    from torch.nn.utils.fusion import fuse_conv_bn_eval

    use_onednn = device == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    for parent in list(backbone.modules()):
        # In both libraries' ResNets, bn<i> directly follows conv<i>.
        if type(parent).__module__.endswith("models.resnet"):
            for i in "123":
                conv, norm = getattr(parent, f"conv{i}", None), getattr(parent, f"bn{i}", None)
                if type(conv) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                    setattr(parent, f"conv{i}", fuse_conv_bn_eval(conv, norm))
                    setattr(parent, f"bn{i}", nn.Identity())
        # oneDNN uses the widest vector unit on any x86 processor; the default BLAS does so on Intel's only.
        if use_onednn and type(parent).__module__ in {"timm.layers.mlp", "timm.layers.attention"}:
            for name, child in parent.named_children():
                if type(child) is nn.Linear:
                    setattr(parent, name, _OneDNNLinear(child))
    for module in backbone.modules():
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)
    return backbone.to(device)
