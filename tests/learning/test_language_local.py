"""A tiny random model tests the mechanics, and the slow tests repeat the main ones on pretrained models."""

import json
import shutil
import subprocess
import sys
from io import BytesIO

import pytest
from PIL import Image

from studyline.errors import InputError
from studyline.learning.language.client import Client
from studyline.learning.language.messages import Message, Prompt, Reply
from studyline.learning.language.settings import LanguageModel
from studyline.learning.language.weights import Weights

TEXT_MODEL, IMAGE_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolVLM-256M-Instruct"
NOTES = "The patient came in with a cough and a fever. She was given fluids, and went home on Friday. " * 2
TEMPLATE = "{% for m in messages %}<start>{{ m.role }}\n{{ m.content }}<end>{% endfor %}<start>assistant\n"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    folder = tmp_path_factory.mktemp("tiny")
    vocabulary = ["<end>", "<start>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    letters = Tokenizer(models.BPE({token: number for number, token in enumerate(vocabulary)}, []))
    letters.pre_tokenizer, letters.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    PreTrainedTokenizerFast(
        tokenizer_object=letters, eos_token="<end>", bos_token="<start>", chat_template=TEMPLATE
    ).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = LlamaConfig(
        vocab_size=len(vocabulary), max_position_embeddings=600, initializer_range=0.3, eos_token_id=0, **sizes
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        LlamaForCausalLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(params=["tiny", pytest.param("pretrained", marks=pytest.mark.slow)])
def source(request):
    return {"path": request.getfixturevalue("tiny")} if request.param == "tiny" else {"name": TEXT_MODEL}


def plain(source):
    """What transformers itself says to a prompt."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    folder = Weights(LanguageModel(**source)).folder
    tokenizer, network = AutoTokenizer.from_pretrained(folder), AutoModelForCausalLM.from_pretrained(folder).float()

    def generate(prompt):
        chat = [{"role": message.role, "content": message.text} for message in prompt.messages]
        inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        length = inputs["input_ids"].shape[1]
        tokens = network.generate(**inputs, do_sample=False, max_new_tokens=prompt.max_tokens)[0, length:]
        ending = "stop" if tokens[-1] == tokenizer.eos_token_id else "length"
        return Reply(tokenizer.decode(tokens, skip_special_tokens=True), length, len(tokens), ending)

    return generate


def picture(colour):
    Image.new("RGB", (64, 64), colour).save(file := BytesIO(), "PNG")
    return file.getvalue()


def test_prefix_reuse_and_batches_say_what_plain_generation_does(source, chat):
    openings = [f"{NOTES} What was she given?", "Name the capital of France.", f"{NOTES} When did she leave?"]
    runs = []
    for batch_size in (1, 3):
        with Client(LanguageModel(**source, batch_size=batch_size)) as client:
            runs.append(client.converse([chat(opening, turns=2, max_tokens=6) for opening in openings]))
    assert runs[0] == runs[1]
    generate = plain(source)
    assert all(reply == generate(asked) for exchanges in runs[0] for asked, reply in exchanges)


def test_notes_are_read_once_despite_a_side_question(tiny, chat, prompt):
    with Client(LanguageModel(path=tiny)) as client:
        client.ask([prompt("Hello", max_tokens=1)])
        read = []
        client._local.network.get_input_embeddings().register_forward_hook(
            lambda _, ids, __: read.append(ids[0].numel())
        )
        client.converse([chat(f"{NOTES} Why?"), chat("Something else.", turns=1), chat(f"{NOTES} When?")])
    assert sum(count > len(NOTES) / 2 for count in read) == 1


def test_choices_are_ranked_by_one_forward_pass(tiny, prompt):
    letters = tuple(chr(code) for code in range(33, 127))
    with Client(LanguageModel(path=tiny, batch_size=20)) as client:
        free = client.ask([prompt(f"Note {n}", max_tokens=1) for n in range(20)])
        chosen = client.ask([prompt(f"Note {n}", choices=letters) for n in range(20)])
        with pytest.raises(InputError, match="same token"):
            client.ask([prompt("a", choices=("10", "11"))])
    comparable = [(one.text, other.text) for one, other in zip(free, chosen, strict=True) if one.text in letters]
    assert comparable
    assert all(one == other for one, other in comparable)


@pytest.mark.parametrize(("context_tokens", "limit"), [(None, 600), (100, 100), (10_000, 600)])
def test_a_prompt_that_is_too_long_is_reported(tiny, prompt, context_tokens, limit):
    with Client(LanguageModel(path=tiny, context_tokens=context_tokens, batch_size=2)) as client:
        room = limit - client.ask([prompt("", max_tokens=1)])[0].prompt_tokens - 2
        fits, spills = client.ask([prompt("a" * length, max_tokens=2) for length in (room, room + 1)])
    assert (fits.prompt_tokens, fits.ending) == (limit - 2, "length")
    assert spills == Reply("", limit - 1, 0, "too_long")


def test_special_tokens_in_notes_stay_text(tiny, prompt):
    with Client(LanguageModel(path=tiny)) as client:
        empty, marked = client.ask([prompt(text, max_tokens=1) for text in ("", "<end>")])
    assert marked.prompt_tokens >= empty.prompt_tokens + len("<end>")


def test_a_cached_run_imports_no_torch(source, prompt, tmp_path, capfd):
    model = LanguageModel(**source)
    capfd.readouterr()
    Client(model, cache=tmp_path).ask([prompt("a", max_tokens=2)])
    assert capfd.readouterr() == ("", "")
    script = """if True:
        import sys, pathlib
        from studyline.learning.language import client, messages, settings
        cached = client.Client(settings.LanguageModel.model_validate_json(sys.argv[1]), cache=pathlib.Path(sys.argv[2]))
        cached.ask([messages.Prompt((messages.Message("user", "a"),), 2)])
        assert cached.usage.cached == 1 and not {"torch", "transformers"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script, model.model_dump_json(), tmp_path], check=True)


def test_a_folder_counts_by_content_and_names_no_code_to_run(tiny, prompt, tmp_path):
    moved = shutil.copytree(tiny, tmp_path / "moved")
    assert Client(LanguageModel(path=moved)).identity == Client(LanguageModel(path=tiny)).identity
    config = json.loads((moved / "config.json").read_text())
    (moved / "config.json").write_text(json.dumps(config | {"attn_implementation": "not a built-in"}))
    with Client(LanguageModel(path=moved)) as client:
        assert client.identity != Client(LanguageModel(path=tiny)).identity
        assert client.ask([prompt("a", max_tokens=1)])[0].reply_tokens == 1


@pytest.mark.parametrize(
    ("damage", "remedy"),
    [
        (shutil.rmtree, "expected config.json"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "can run code"),
        (lambda folder: (folder / "model.safetensors").write_text("half"), "cannot be loaded"),
        (lambda folder: (folder / "config.json").write_text("{}"), "cannot be loaded"),
        (lambda folder: (folder / "chat_template.jinja").unlink(), "instruction-tuned"),
        (lambda folder: (folder / "chat_template.jinja").write_text("{{ raise_exception('no') }}"), "turns user"),
    ],
)
def test_unfit_folders_are_explained(tiny, prompt, tmp_path, damage, remedy):
    damage(folder := shutil.copytree(tiny, tmp_path / "copy"))
    with pytest.raises(InputError, match=remedy):
        Client(LanguageModel(path=folder)).ask([prompt("a")])


def test_a_path_given_as_a_name_and_images_for_a_text_model_are_refused(tiny, prompt):
    with pytest.raises(InputError, match="A folder needs path"):
        Client(LanguageModel(name=str(tiny))).ask([prompt("a")])
    with pytest.raises(InputError, match="only text"):
        Client(LanguageModel(path=tiny)).ask([prompt("a", (picture("red"),))])


@pytest.mark.slow
def test_a_pretrained_model_chooses(prompt):
    questions = [f"What is the capital of {land}? Answer with one word." for land in ("France", "Japan")]
    with Client(LanguageModel(name=TEXT_MODEL)) as client:
        replies = client.ask([prompt(question, choices=("London", "Paris", "Tokyo")) for question in questions])
    assert [reply.text for reply in replies] == ["Paris", "Tokyo"]


@pytest.mark.slow
def test_a_pretrained_model_sees(prompt, tmp_path):
    for file in Weights(LanguageModel(name=IMAGE_MODEL)).folder.iterdir():
        shutil.copy(file, tmp_path) if file.suffix == ".json" else (tmp_path / file.name).symlink_to(file)
    file = tmp_path / "preprocessor_config.json"  # one tile in place of seventeen, for speed
    file.write_text(json.dumps(json.loads(file.read_text()) | {"do_image_splitting": False}))
    question = "What colour is this <image>?"
    with Client(LanguageModel(path=tmp_path, batch_size=3)) as client:
        red, blue, none = client.ask(
            [
                prompt(question, (picture("red"),), max_tokens=12),
                prompt(f"{question} Say it in a word.", (picture("blue"),), max_tokens=12),
                prompt("What is the capital of France?", choices=("London", "Paris")),
            ]
        )
        with pytest.raises(InputError, match="not a readable"):
            client.ask([prompt(question, (b"text",))])
    assert ("red" in red.text.lower(), "blue" in blue.text.lower(), none.text) == (True, True, "Paris")


@pytest.mark.slow
def test_an_image_is_encoded_once_for_a_dialogue_and_never_taken_for_another():
    def dialogue(colour):
        opening = (Message("user", "Here is a picture. Say hello.", (picture(colour),)), Message("assistant", "Hello."))
        yield Prompt(opening[:1], 2)
        return (yield Prompt((*opening, Message("user", "What colour is it?")), 6)).text

    with Client(LanguageModel(name=IMAGE_MODEL)) as client:
        client.ask([Prompt((Message("user", "Hello"),), 1)])
        encoded = []
        client._local.network.model.vision_model.register_forward_hook(lambda *_: encoded.append(1))
        red, blue = client.converse([dialogue("red"), dialogue("blue")])
        assert len(encoded) == 2
        client._local.prefixes.take = lambda *_: None
        assert client.converse([dialogue("red")]) == [red]
    assert ("red" in red.lower(), "blue" in blue.lower()) == (True, True)
