"""BERT's forward pass, on the weights as Hugging Face stores them."""

from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True, eq=False)
class Bert:
    weights: Mapping[str, Tensor]
    layers: int
    heads: int
    epsilon: float

    def __call__(self, tokens: Tensor) -> Tensor:
        """(texts, tokens) to (texts, tokens, width). The texts are of one length, so nothing is masked."""
        words, places, kinds = (
            self.weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        states = self._norm("embeddings", words[tokens] + places[: tokens.shape[1]] + kinds[0])
        for layer in range(self.layers):
            states = self._layer(f"encoder.layer.{layer}", states)
        return states

    def _layer(self, name: str, states: Tensor) -> Tensor:
        query, key, value = (
            self._dense(f"{name}.attention.self.{part}", states)
            .unflatten(-1, (self.heads, -1))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        attended = self._dense(f"{name}.attention.output.dense", attended)
        states = self._norm(f"{name}.attention.output", states + attended)
        hidden = functional.gelu(self._dense(f"{name}.intermediate.dense", states))
        return self._norm(f"{name}.output", states + self._dense(f"{name}.output.dense", hidden))

    def _dense(self, name: str, states: Tensor) -> Tensor:
        return functional.linear(states, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _norm(self, name: str, states: Tensor) -> Tensor:
        scale, shift = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(states, scale.shape, scale, shift, self.epsilon)
