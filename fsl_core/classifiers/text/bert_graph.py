"""BERT's forward pass as an ONNX graph in 8-bit integers, from word vectors to their mean after the last layer.

ONNX Runtime's own quantisation has one scale for a whole batch, which ties a text's vector to its neighbours. Here
each token has its own.
"""

from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

_RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
_ZERO = 128  # the level that stands for 0
_GELU_LOW, _GELU_ZERO = 0.17, 32  # GELU never falls below −0.17, so few of the 256 levels are kept for negatives


class Rounded(NamedTuple):
    """Activations as (levels − zero) × step, with a step for each token."""

    levels: str  # [tokens, width] of uint8
    zero: int
    step: str  # [tokens, 1]


def rounded_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`[outputs, inputs]` in int8, and each output's step.

    AVX2 adds the products of two neighbouring weights in 16 bits, which 255 × (127 + 127) would overflow. So the step
    keeps each pair's sum within 128, once rounded. The usual cure, weights of 7 bits, has three times the error.
    """
    pairs = weight[:, ::2] + weight[:, 1::2]
    step = np.maximum(np.abs(weight).max(1), np.abs(pairs).max(1)).clip(1e-20) / 127
    return (weight / step[:, None]).round().astype(np.int8), step


class BertGraph:
    """`model` takes `words`, `[texts, length, width]` with no padding, and returns `[texts, width]`.

    A value of the graph is known by its name. Between attentions, the texts lie end to end as `[tokens, width]`.
    """

    def __init__(self, config: dict[str, Any], weights: safe_open) -> None:
        self._config, self._weights = config, weights
        self._nodes, self._constants = list[NodeProto](), list[TensorProto]()
        width, self._shape = config["hidden_size"], self._op("Shape", "words")

        places = weights.get_tensor("embeddings.position_embeddings.weight")
        places = places + weights.get_tensor("embeddings.token_type_embeddings.weight")[0]
        length = self._op("Shape", "words", start=1, end=2)
        x = self._op("Add", "words", self._op("Slice", places.astype(np.float32), [0], length))
        x = self._normalised(self._flat(x), "embeddings")
        tokens = self._op("Shape", x, end=1)
        self._zeros = {zero: self._op("Expand", np.uint8(zero), tokens) for zero in (_ZERO, _GELU_ZERO)}
        for number in range(config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            x = self._normalised(self._op("Add", x, self._attention(x, layer)), f"{layer}.attention.output")
            x = self._normalised(self._op("Add", x, self._feed_forward(x, layer)), f"{layer}.output")
        means = self._op("ReduceMean", self._by_text(x), [1], keepdims=0)

        words = helper.make_tensor_value_info("words", TensorProto.FLOAT, ["texts", "length", width])
        vectors = helper.make_tensor_value_info(means, TensorProto.FLOAT, ["texts", width])
        graph = helper.make_graph(self._nodes, "bert", [words], [vectors], self._constants)
        operators = [helper.make_opsetid("", 23), helper.make_opsetid(_RUNTIME, 1)]
        self.model = helper.make_model(graph, opset_imports=operators, ir_version=11)

    def _attention(self, x: str, layer: str) -> str:
        (query, query_bias), (key, _), (value, value_bias), (output, bias) = (
            self._parameters(f"{layer}.attention.{part}")
            for part in ("self.query", "self.key", "self.value", "output.dense")
        )
        # The softmax ignores the keys' bias. It sums to 1, so the values' bias can join the output's.
        queries, keys, values = self._balanced_products(x, query, key, value)
        parts = map(self._by_text, (self._op("Add", queries, query_bias), keys, values))
        heads = self._config["num_attention_heads"]
        mixed = self._flat(self._op("Attention", *parts, q_num_heads=heads, kv_num_heads=heads))
        return self._op("Add", self._product(self._rounded(mixed), output), bias + output @ value_bias)

    def _feed_forward(self, x: str, layer: str) -> str:
        up, up_bias = self._parameters(f"{layer}.intermediate.dense")
        down, bias = self._parameters(f"{layer}.output.dense")
        hidden = self._op("FastGelu", *self._balanced_products(x, up), up_bias, domain=_RUNTIME)
        step = self._op("Mul", self._op("ReduceMax", hidden, [1], keepdims=0), np.float32(1 / (255 - _GELU_ZERO)))
        step = self._op("Max", step, np.float32(_GELU_LOW / _GELU_ZERO))
        return self._op("Add", self._product(self._in_steps(hidden, step, _GELU_ZERO), down), bias)

    def _balanced_products(self, x: str, *weights: np.ndarray) -> list[str]:
        """x Wᵀ = (x c)(W / c)ᵀ. A few channels of x are huge, and their weights small: c evens both out.

        The last matrix sets c. In attention that is the values', whose rounding matters most.
        """
        c = np.linalg.norm(weights[-1], axis=0)
        c = np.maximum(c, c.mean() / 100)
        rounded = self._rounded(self._op("Mul", x, c))
        return [self._product(rounded, weight / c) for weight in weights]

    def _rounded(self, x: str) -> Rounded:
        largest = self._op("ReduceMax", self._op("Abs", x), [1], keepdims=0)
        return self._in_steps(x, self._op("Mul", largest, np.float32(1 / 127)), _ZERO)

    def _in_steps(self, x: str, step: str, zero: int) -> Rounded:
        levels = self._op("QuantizeLinear", x, step, self._zeros[zero], axis=0)
        return Rounded(levels, zero, self._op("Unsqueeze", step, [1]))

    def _product(self, x: Rounded, weight: np.ndarray) -> str:
        levels, steps = rounded_weights(weight)
        inputs = x.levels, levels.T, np.float32(1), steps, np.uint8(x.zero)
        return self._op("Mul", self._op("MatMulIntegerToFloat", *inputs, domain=_RUNTIME), x.step)

    def _normalised(self, x: str, name: str) -> str:
        scale, shift = self._parameters(f"{name}.LayerNorm")
        return self._op("LayerNormalization", x, scale, shift, epsilon=self._config.get("layer_norm_eps", 1e-12))

    def _flat(self, x: str) -> str:
        return self._op("Reshape", x, [-1, self._config["hidden_size"]])

    def _by_text(self, x: str) -> str:
        return self._op("Reshape", x, self._shape)

    def _parameters(self, name: str) -> list[np.ndarray]:
        return [np.asarray(self._weights.get_tensor(f"{name}.{part}"), np.float32) for part in ("weight", "bias")]

    def _op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node, and returns the name of its result. An input is such a name, or a constant."""
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self._nodes.append(helper.make_node(operator, names, [result := f"value {len(self._nodes)}"], **attributes))
        return result

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), name := f"constant {len(self._constants)}"))
        return name
