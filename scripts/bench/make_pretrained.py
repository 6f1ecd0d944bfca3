"""Builds the pretrained benchmark models that a folder lacks: frozen graphs, and TensorFlow's answers.

The weights come from Hugging Face, under their own licences. The inputs are seeded.
"""

import argparse
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# The libraries read these as they load. TensorFlow's plain kernels define the right answer.
os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_USE_LEGACY_KERAS="1", TF_CPP_MIN_LOG_LEVEL="3")
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1")

import numpy as np
import tensorflow as tf
import transformers as hf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

Arrays = dict[str, np.ndarray]
Tensors = dict[str, tf.Tensor]

TOKENS = 128
RATE = 16_000
TEXT = (
    "The harbour was quiet when the first boats came back, and the market had not yet opened. "
    "We liked the little hotel very much: the rooms were bright, the breakfast was generous, and nobody hurried us. "
    "In the afternoon we walked along the cliffs to the lighthouse, where the keeper showed us how the lamp turns. "
    "It rained on the second day, so we stayed in the library and read about the history of the island. "
    "The train home was late by almost an hour, but that hardly spoiled a wonderful weekend by the sea. "
    "Next year we plan to return in spring, when the birds are nesting and the paths are empty again."
)


@dataclass(frozen=True)
class Export:
    about: str
    serve: Callable[..., Tensors]
    inputs: Arrays


def tokens(repo: str, length: int = TOKENS, prefix: str = "") -> Arrays:
    encoded = hf.AutoTokenizer.from_pretrained(repo)([prefix + TEXT], truncation=True, max_length=length)
    return {key: np.array(encoded[key], np.int32) for key in ("input_ids", "attention_mask")}


def picture() -> np.ndarray:
    """Smooth colour patches with grain, normalised, channels first."""
    rng = np.random.default_rng(0)
    smooth = tf.image.resize(rng.normal(size=(1, 7, 7, 3)), (224, 224), "bicubic").numpy()
    return (smooth + 0.1 * rng.normal(size=smooth.shape)).transpose(0, 3, 1, 2).astype(np.float32, order="C")


def sound(seconds: int) -> np.ndarray:
    """A gliding tone with harmonics, in bursts, over faint noise."""
    time = np.arange(seconds * RATE) / RATE
    phase = 2 * np.pi * np.cumsum(140 + 30 * np.sin(2 * np.pi * 0.7 * time)) / RATE
    voice = sum(np.sin(k * phase) / k for k in range(1, 12)) * np.maximum(np.sin(2 * np.pi * 2 * time), 0)
    return (0.1 * voice + 0.003 * np.random.default_rng(0).normal(size=time.size)).astype(np.float32)


def minilm() -> Export:
    repo = "sentence-transformers/all-MiniLM-L6-v2"
    model, inputs = hf.TFAutoModel.from_pretrained(repo), tokens(repo)

    def serve(input_ids: tf.Tensor, attention_mask: tf.Tensor) -> Tensors:
        hidden = model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        mask = tf.cast(attention_mask, tf.float32)[..., None]
        return {"embedding": tf.math.l2_normalize(tf.reduce_sum(hidden * mask, 1) / tf.reduce_sum(mask, 1), -1)}

    return Export(f"{repo} with mean pooling, on 128 tokens.", serve, inputs)


def distilbert_sst2() -> Export:
    repo = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    model, inputs = hf.TFAutoModelForSequenceClassification.from_pretrained(repo), tokens(repo)

    def serve(input_ids: tf.Tensor, attention_mask: tf.Tensor) -> Tensors:
        return {"logits": model(input_ids=input_ids, attention_mask=attention_mask).logits}

    return Export(f"{repo} on 128 tokens.", serve, inputs)


GPT2 = "distilbert/distilgpt2"


def distilgpt2() -> Export:
    model, inputs = hf.TFAutoModelForCausalLM.from_pretrained(GPT2), tokens(GPT2)

    def serve(input_ids: tf.Tensor, attention_mask: tf.Tensor) -> Tensors:
        return {"logits": model(input_ids=input_ids, attention_mask=attention_mask, use_cache=False).logits}

    return Export(f"{GPT2} on 128 tokens, with no cache.", serve, inputs)


def distilgpt2_past() -> Export:
    model, prompt = hf.TFAutoModelForCausalLM.from_pretrained(GPT2), tokens(GPT2)
    past = np.stack(model(input_ids=prompt["input_ids"][:, :-1], use_cache=True).past_key_values)
    inputs = {"input_ids": prompt["input_ids"][:, -1:], "attention_mask": prompt["attention_mask"], "past": past}

    def serve(input_ids: tf.Tensor, attention_mask: tf.Tensor, past: tf.Tensor) -> Tensors:
        step = model(input_ids=input_ids, attention_mask=attention_mask, past_key_values=tf.unstack(past))
        return {"logits": step.logits, "present": tf.stack(step.past_key_values)}

    return Export(f"{GPT2}: one token after 127 cached ones.", serve, inputs)


def classifier(repo: str) -> Export:
    model = hf.TFAutoModelForImageClassification.from_pretrained(repo)

    def serve(pixel_values: tf.Tensor) -> Tensors:
        return {"logits": model(pixel_values=pixel_values).logits}

    about = f"{repo} on one 224x224 picture, channels first."
    return Export(about, serve, {"pixel_values": picture()})


def resnet50() -> Export:
    return classifier("microsoft/resnet-50")


def vit_base() -> Export:
    return classifier("google/vit-base-patch16-224")


WHISPER = "openai/whisper-tiny"


def whisper_features() -> np.ndarray:
    extractor = hf.AutoFeatureExtractor.from_pretrained(WHISPER)
    return extractor(sound(10), sampling_rate=RATE, return_tensors="np").input_features


def whisper_encoder() -> Export:
    model = hf.TFWhisperForConditionalGeneration.from_pretrained(WHISPER).get_encoder()

    def serve(input_features: tf.Tensor) -> Tensors:
        return {"hidden": model(input_features).last_hidden_state}

    about = f"{WHISPER}: the encoder, on a window of 30 s."
    return Export(about, serve, {"input_features": whisper_features()})


def whisper_decoder() -> Export:
    model = hf.TFWhisperForConditionalGeneration.from_pretrained(WHISPER)
    hidden = model.get_encoder()(whisper_features()).last_hidden_state.numpy()
    inputs = {"input_ids": tokens(WHISPER, 32)["input_ids"], "hidden": hidden}

    def serve(input_ids: tf.Tensor, hidden: tf.Tensor) -> Tensors:
        return {"logits": model(None, decoder_input_ids=input_ids, encoder_outputs=(hidden,), use_cache=False).logits}

    about = f"{WHISPER}: the decoder, on 32 tokens with no cache."
    return Export(about, serve, inputs)


T5 = "google-t5/t5-small"


def t5_small() -> Export:
    model = hf.TFAutoModelForSeq2SeqLM.from_pretrained(T5)
    inputs = tokens(T5, prefix="summarize: ") | {"decoder_input_ids": tokens(T5, 32)["input_ids"]}

    def serve(input_ids: tf.Tensor, attention_mask: tf.Tensor, decoder_input_ids: tf.Tensor) -> Tensors:
        result = model(input_ids, attention_mask=attention_mask, decoder_input_ids=decoder_input_ids, use_cache=False)
        return {"logits": result.logits}

    return Export(f"{T5} on 128 source and 32 target tokens.", serve, inputs)


def wav2vec2() -> Export:
    repo = "facebook/wav2vec2-base-960h"
    model, samples = hf.TFWav2Vec2ForCTC.from_pretrained(repo), sound(3)
    inputs = {"input_values": ((samples - samples.mean()) / samples.std())[None]}

    def serve(input_values: tf.Tensor) -> Tensors:
        return {"logits": model(input_values).logits}

    return Export(f"{repo} on 3 s of sound.", serve, inputs)


EXPORTS: dict[str, Callable[[], Export]] = {
    make.__name__: make
    for make in (
        minilm,
        distilbert_sst2,
        distilgpt2,
        distilgpt2_past,
        resnet50,
        vit_base,
        whisper_encoder,
        whisper_decoder,
        t5_small,
        wav2vec2,
    )
}


def write_case(export: Export, folder: Path) -> None:
    specs = [tf.TensorSpec(array.shape, array.dtype, key) for key, array in export.inputs.items()]
    function = tf.function(export.serve).get_concrete_function(*specs)
    frozen = convert_variables_to_constants_v2(function, lower_control_flow=False)
    graph = frozen.graph.as_graph_def()
    graph.ClearField("debug_info")
    answers = [y.numpy() for y in tf.nest.flatten(function(*map(tf.constant, export.inputs.values())))]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.pb").write_bytes(graph.SerializeToString())
    np.savez(folder / "inputs.npz", **export.inputs)
    np.savez(folder / "expected.npz", **{t.op.name: y for t, y in zip(frozen.outputs, answers, strict=True)})
    scale = min(float(np.sqrt(np.mean(np.square(y, dtype=np.float64)))) for y in answers)
    case = {"about": export.about, "model": "model.pb", "rtol": 1e-3, "atol": float(f"{1e-3 * min(scale, 1):.1g}")}
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--names", nargs="+", choices=EXPORTS, default=list(EXPORTS))
    options = parser.parse_args()
    hf.logging.set_verbosity_error()
    for name in options.names:
        if not (options.folder / name / "case.json").exists():
            print(f"Building {name}", flush=True)
            write_case(EXPORTS[name](), options.folder / name)


if __name__ == "__main__":
    main()
