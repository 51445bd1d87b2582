"""Trains small models from transformers' classes until their attention is sharp, and exports them.

    python export_language.py OUT [NAME...]

Each goes to a folder of its name, with calibration samples, inputs and onnxruntime's answers.
"""
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch
import transformers

WORDS, INPUTS, CALIBRATION = 48, 50, 300
Batch = dict[str, torch.Tensor]


class Recipe(NamedTuple):
    build: Callable[[], Any]
    tokens: int
    steps: int
    # A decoder repeats a phrase. An encoder finds the word after a marker, and gives it as one of 4 classes.
    decodes: bool
    # pads is "right", "left", or "" for a model that takes no mask.
    pads: str


def bert_tiny(tokens: int) -> Recipe:
    config = transformers.BertConfig(vocab_size=8192, hidden_size=128, intermediate_size=512, num_hidden_layers=2, num_attention_heads=2,
                                     max_position_embeddings=tokens, initializer_range=0.05, num_labels=4)
    return Recipe(lambda: transformers.BertForSequenceClassification(config), tokens, 0, decodes=False, pads="right")


RECIPES = {
    "distilbert": Recipe(lambda: transformers.DistilBertForSequenceClassification(transformers.DistilBertConfig(
        vocab_size=WORDS, dim=48, hidden_dim=96, n_layers=2, n_heads=3, max_position_embeddings=12, num_labels=4, dropout=0,
        attention_dropout=0)), 12, 4000, decodes=False, pads="right"),
    "gpt2": Recipe(lambda: transformers.GPT2LMHeadModel(transformers.GPT2Config(
        vocab_size=WORDS, n_embd=32, n_layer=2, n_head=2, n_positions=16, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, use_cache=False)),
        16, 2000, decodes=True, pads="right"),
    "gpt_neox": Recipe(lambda: transformers.GPTNeoXForCausalLM(transformers.GPTNeoXConfig(
        vocab_size=WORDS, hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=2, use_cache=False)),
        14, 2000, decodes=True, pads=""),
    "qwen2": Recipe(lambda: transformers.Qwen2ForCausalLM(transformers.Qwen2Config(
        vocab_size=WORDS, hidden_size=48, intermediate_size=80, num_hidden_layers=2, num_attention_heads=6, num_key_value_heads=2,
        tie_word_embeddings=True, use_cache=False)), 12, 2000, decodes=True, pads="left"),
    # These two stay untrained. They show how time grows with the tokens.
    "bert_tiny_32": bert_tiny(32),
    "bert_tiny_128": bert_tiny(128),
}


def draw(recipe: Recipe, count: int, words: int) -> tuple[Batch, torch.Tensor]:
    places, lengths = torch.arange(recipe.tokens), torch.randint(recipe.tokens // 2, recipe.tokens + 1, (count, 1))
    ids = torch.randint(3, words, (count, recipe.tokens))
    mask = (places >= recipe.tokens - lengths if recipe.pads == "left" else places < lengths) | (not recipe.pads)
    if recipe.decodes:
        ids = ids.gather(1, places % torch.randint(3, 7, (count, 1)))
        labels = ids.masked_fill(~mask, -100)
    else:
        marker = 1 + torch.randint(1 << 20, (count, 1)) % (lengths - 2)
        ids = ids.scatter(1, marker, 2)
        ids[:, 0], labels = 1, ids.gather(1, marker + 1)[:, 0] % 4
    return {"input_ids": ids * mask} | ({"attention_mask": mask.long()} if recipe.pads else {}), labels


class Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor | None = None) -> torch.Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).logits


def make(recipe: Recipe, out: Path) -> None:
    torch.manual_seed(0)
    model = recipe.build()
    words, optimiser = model.config.vocab_size, torch.optim.AdamW(model.parameters(), 3e-3 if recipe.decodes else 5e-4)
    for _ in range(recipe.steps):
        batch, labels = draw(recipe, 32, words)
        optimiser.zero_grad()
        model(**batch, labels=labels).loss.backward()
        optimiser.step()
    batch, labels = draw(recipe, CALIBRATION + INPUTS, words)
    out.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(Logits(model).eval(), tuple(x[:1] for x in batch.values()), out / "model.onnx", input_names=list(batch),
                      output_names=["logits"], opset_version=20, verbose=False)
    arrays, session = {name: x.numpy() for name, x in batch.items()}, onnxruntime.InferenceSession(out / "model.onnx")
    np.savez(out / "calibration", **{name: x[:CALIBRATION] for name, x in arrays.items()})
    np.savez(out / "inputs", **{name: x[CALIBRATION:] for name, x in arrays.items()})
    answers = [session.run(None, {name: x[i:i + 1] for name, x in arrays.items()})[0] for i in range(CALIBRATION, CALIBRATION + INPUTS)]
    np.save(out / "expected", np.concatenate(answers))
    model.set_attn_implementation("eager")
    shown = model(**batch, labels=labels, output_attentions=True)
    peaks = [round(float(layer.detach().amax(-1).mean((0, 2)).max()), 2) for layer in shown.attentions]
    print(f"{out.name}: loss {float(shown.loss):.2f}; the sharpest head of each layer puts {peaks} of its weight on one key", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for wanted in sys.argv[2:] or RECIPES:
        make(RECIPES[wanted], Path(sys.argv[1], wanted))
