"""Matrix products run in bfloat16 where the chip has it, which trains over twice as fast. Weights stay in float32."""

import torch
from accelerate import PartialState


def has_bfloat16() -> bool:
    """Elsewhere torch would emulate it, far more slowly than float32."""
    device = PartialState().device.type
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def mixed_precision() -> torch.autocast:
    return torch.autocast(PartialState().device.type, torch.bfloat16, enabled=has_bfloat16())
