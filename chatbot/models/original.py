"""The InferSent authors' released encoders, `infersent1.pkl` and `infersent2.pkl`, from the user's own copy."""

import pickle
from pathlib import Path

import torch

from chatbot.errors import ChatbotError
from chatbot.models.encoders import PooledBiLSTM


def load_original(path: Path) -> PooledBiLSTM:
    """Only tensors are read: a file that would run code is refused."""
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
        own = {name.split("enc_lstm.")[1]: weight for name, weight in weights.items() if "enc_lstm." in name}
        gates, width = own["weight_ih_l0"].shape
        encoder = PooledBiLSTM(width, gates // 4, "max")
        encoder.bilstm.lstm.load_state_dict(own)
    except (pickle.UnpicklingError, RuntimeError, KeyError, AttributeError, EOFError, ValueError) as error:
        raise ChatbotError(
            f"{path} is not a plain InferSent state dict. Use infersent1.pkl or infersent2.pkl, not a .pickle file."
        ) from error
    return encoder.eval()
