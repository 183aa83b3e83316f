"""`ground` and `depth` through real `transformers` pipelines. PyTorch is not in CI."""

import os

import numpy as np
import pytest
from PIL import Image

from framekeep import UsageError
from framekeep.agent.presets import make_settings
from framekeep.agent.toolset import check_tools
from tests.inspect_tools.toolbox.scenes import boxes, looking_at, region, value

transformers = pytest.importorskip("transformers", reason="install the torch extra")
torch = pytest.importorskip("torch", reason="install the torch extra")

NOISE = np.random.default_rng(0).integers(0, 256, (300, 400, 3), np.uint8)
SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}


def saved(folder, architecture, config, processor):
    """A model of a real architecture with random weights."""
    torch.manual_seed(0)
    architecture(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)


def tiny_owl(folder):
    words = ["!", "a</w>", "<|startoftext|>", "<|endoftext|>"]
    tokenizer = transformers.CLIPTokenizer(
        vocab={word: index for index, word in enumerate(words)}, merges=[], model_max_length=16
    )
    config = transformers.Owlv2Config(
        text_config={**SMALL, "num_hidden_layers": 1, "vocab_size": len(words)},
        vision_config={**SMALL, "num_hidden_layers": 1, "image_size": 64, "patch_size": 16},
        projection_dim=32,
    )
    images = transformers.Owlv2ImageProcessor(size={"height": 64, "width": 64})
    processor = transformers.Owlv2Processor(images, tokenizer)
    return saved(folder, transformers.Owlv2ForObjectDetection, config, processor)


def tiny_dino(folder):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "key", "."]
    tokenizer = transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)})
    config = transformers.GroundingDinoConfig(
        backbone_config=transformers.SwinConfig(
            embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_indices=[2, 3, 4]
        ),
        text_config={**SMALL, "model_type": "bert", "num_hidden_layers": 1, "vocab_size": 8},
        d_model=32,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        num_queries=5,
    )
    size = {"shortest_edge": 224, "longest_edge": 300}
    images = transformers.GroundingDinoImageProcessor(size=size)
    processor = transformers.GroundingDinoProcessor(images, tokenizer)
    return saved(folder, transformers.GroundingDinoForObjectDetection, config, processor)


def tiny_depth(folder, kind):
    config = transformers.DepthAnythingConfig(
        backbone_config=transformers.Dinov2Config(
            hidden_size=16,
            num_hidden_layers=4,
            num_attention_heads=2,
            out_indices=[1, 2, 3, 4],
            reshape_hidden_states=False,
        ),
        reassemble_hidden_size=16,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        head_hidden_size=8,
        depth_estimation_type=kind,
    )
    processor = transformers.DPTImageProcessor(size={"height": 56, "width": 56})
    return saved(folder, transformers.DepthAnythingForDepthEstimation, config, processor)


@pytest.mark.parametrize("make", [tiny_owl, tiny_dino])
def test_an_open_vocabulary_model_loads_and_its_boxes_lie_in_the_picture(tmp_path, make):
    toolbox = {"ground": {"model": make(tmp_path / "model")}}
    with looking_at(NOISE, tmp_path, tools="ground", toolbox=toolbox) as player:
        result = player.ground(phrase="A key", min_score=0)
        assert result.ok and result.pictures, result.text
        for x, y, width, height in boxes(value(player, "tab1")):
            assert 0 <= x < x + width <= 400 and 0 <= y < y + height <= 300


@pytest.mark.parametrize(("kind", "unit"), [("relative", "nearness"), ("metric", "metres")])
def test_a_depth_model_loads_and_a_crops_map_lies_in_the_original(tmp_path, kind, unit):
    toolbox = {"depth": {"model": tiny_depth(tmp_path / "model", kind)}}
    with looking_at(NOISE, tmp_path, tools="depth", toolbox=toolbox) as player:
        result = player.depth(region=region(100, 50, 200, 100))
        assert result.ok and unit in result.text and result.pictures, result.text
        known = np.isfinite(value(player, "arr1"))
        assert known.shape == (300, 400) and known[50:150, 100:300].all()
        assert known.sum() == 200 * 100


@pytest.mark.parametrize("toolbox", [{}, {"ground": {"model": "/no/such/folder"}}])
def test_a_missing_model_is_named_before_the_run(toolbox):
    with pytest.raises(UsageError, match=r"--set toolbox\.ground\.model="):
        check_tools(make_settings({"tools": "ground", "toolbox": toolbox}))


@pytest.mark.skipif(
    not os.environ.get("FRAMEKEEP_DOWNLOAD_MODELS"),
    reason="set FRAMEKEEP_DOWNLOAD_MODELS=1 to download facebook/detr-resnet-50",
)
def test_detr_finds_a_person(tmp_path):
    from matplotlib.cbook import get_sample_data

    scene = Image.new("RGB", (900, 600), "grey")
    scene.paste(Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)), (388, 0))
    toolbox = {"ground": {"model": "facebook/detr-resnet-50"}}
    with looking_at(scene, tmp_path, tools="ground", toolbox=toolbox) as player:
        assert player.ground(phrase="a person").ok
        [(x, _, width, height)] = boxes(value(player, "tab1"))
        assert x > 370 and width > 400 and height > 500
        assert "none in t0" in player.ground(phrase="giraffes").text
        refusal = player.ground(phrase="admiral")
        assert not refusal.ok and "knows only: airplane, apple" in refusal.text
