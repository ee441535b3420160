"""Reading AIPP files: real ones, their encodings, the vendor's rules and the warnings."""

import codecs
import dataclasses
import pickle
import warnings
from pathlib import Path

import pytest

from support.checks import refused
from support.processes import run_python
from tensorpack.ascend import AippConfig, parse_aipp, read_aipp

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

REAL_FILES = Path(__file__).parents[3] / "shared" / "data" / "aipp"
NV12 = "aipp_mode: static input_format: YUV420SP_U8"
RGB = "aipp_mode: static input_format: RGB888_U8"
TO_RGB = "matrix_r0c1: 0 matrix_r0c2: 409 matrix_r2c1: 516 matrix_r2c2: 0"


def block(fields):
    (config,) = parse_aipp(f"aipp_op {{ {fields} }}")
    return config


def matrix(config):
    return [[getattr(config, f"matrix_r{row}c{column}") for column in range(3)] for row in range(3)]


@pytest.mark.parametrize(
    ("name", "fields", "warning"),
    [
        ("crlf-comments", {"src_image_size_w": 640, "matrix_r1c2": -183, "input_bias_0": 0, "crop": False}, None),
        ("csc-off", {"input_format": "RGB888_U8", "csc_switch": False, "matrix_r0c2": 359}, "csc_switch is off"),
        ("default-matrix", {"matrix_r0c1": 516, "min_chn_0": 123, "input_bias_0": 16}, "look like RGB order"),
        ("dynamic", {"aipp_mode": "dynamic", "max_src_image_size": 260000, "input_format": None}, None),
        ("odd-crop", {"crop": True, "crop_size_w": 1333, "mean_chn_2": 123}, "as NV21 needs"),
        ("rgb-no-size", {"src_image_size_h": 0, "min_chn_0": 103.53, "rbuv_swap_switch": True}, None),
    ],
)
def test_real_files(name, fields, warning):
    if not REAL_FILES.is_dir():
        pytest.skip("the outside data is absent")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        (config,) = read_aipp(REAL_FILES / f"{name}.cfg")
    assert {field: getattr(config, field) for field in fields} == fields
    said = [str(each.message) for each in caught if each.category is UserWarning]
    assert [warning in text and name in text for text in said] == ([True] if warning else [])


TEXT = """\
# 色域转换
aipp_op {
\taipp_mode : static  # 模式
\trelated_input_name: "图像"
\tinput_format : YUV420SP_U8
\tmin_chn_0: 103.53
}
multi_shape_op { mode: batch related_input_rank: 0 batch_list: 1 batch_list: 8 }
aipp_op { aipp_mode: dynamic related_input_rank: 1 max_src_image_size: 752640 input_edge_idx: [0, 2] }
"""
SAVED = {
    "clean": TEXT.encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no final newline": TEXT.rstrip().encode(),
    "gbk comments": b"".join(line.encode("gbk" if "#" in line else "utf-8") for line in TEXT.splitlines(True)),
    "gbk comment in utf-8": "# 均值\n".encode("gbk") + TEXT.encode(),
    "latin-1 comment": "# café\n".encode("latin-1") + TEXT.encode(),
    "joined files": b"# one\n" + TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "utf-16-le, no mark": TEXT.encode("utf-16-le"),
    "utf-16-be, no mark": TEXT.encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    expected = [
        AippConfig(aipp_mode="static", related_input_name="图像", input_format="YUV420SP_U8", min_chn_0=103.53),
        AippConfig(aipp_mode="dynamic", related_input_rank=1, max_src_image_size=752640, input_edge_idx=(0, 2)),
    ]
    (tmp_path / "aipp.cfg").write_bytes(SAVED[saved])
    assert read_aipp(tmp_path / "aipp.cfg") == parse_aipp(SAVED[saved]) == parse_aipp("\ufeff" + TEXT) == expected


def test_a_name_is_never_guessed_from_another_encoding():
    with refused("line 4: .*Save it as UTF-8"):
        parse_aipp(TEXT.encode("gbk"))
    with refused("starts as UTF-16"):
        parse_aipp(TEXT.encode("utf-16")[:-1])


def test_text_has_a_size_limit():
    with refused("over 1 MiB"):
        parse_aipp(TEXT + " " * (1 << 20))
    if Path("/dev/zero").exists():
        with refused("/dev/zero is over 1 MiB"):
            read_aipp("/dev/zero")


def test_defaults():
    config = block(f"{NV12} csc_switch: true")
    assert matrix(config) == [[298, 516, 0], [298, -100, -208], [298, 0, 409]]
    assert (config.input_bias_0, config.input_bias_1, config.output_bias_2) == (16, 128, 128)
    assert (config.var_reci_chn_0, config.min_chn_1, config.mean_chn_2) == (1, 0, 0)
    assert matrix(block(f"{RGB} csc_switch: true")) == [[66, 129, 25], [-38, -74, 112], [112, -94, -18]]


def test_a_written_zero_is_not_an_omitted_value():
    config = block(f"{NV12} csc_switch: true {TO_RGB} input_bias_0: 0 var_reci_chn_1: 0")
    assert matrix(config) == [[298, 0, 409], [298, -100, -208], [298, 516, 0]]
    assert (config.input_bias_0, config.var_reci_chn_1) == (0, 0)


def test_enums_are_taken_by_number():
    names = [
        "YUV420SP_U8",
        "XRGB8888_U8",
        "RGB888_U8",
        "YUV400_U8",
        "ARGB8888_U8",
        "YUYV_U8",
        "YUV422SP_U8",
        "AYUV444_U8",
    ]
    assert [block(f"aipp_mode: 1 input_format: {n}").input_format for n in (1, 2, 3, 4, 7, 8, 9, 10)] == names


def test_a_config_is_a_value():
    config = block(f"{NV12} csc_switch: true {TO_RGB} min_chn_0: 0.5 input_edge_idx: 1")
    assert len({config, pickle.loads(pickle.dumps(config)), eval(repr(config))}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.crop = True
    with refused("must be even"):
        dataclasses.replace(config, src_image_size_w=223)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("src_image_size_x: 224", "no field src_image_size_x here. Did you mean src_image_size_"),
        ("input_format: NV12", "one of YUV420SP_U8"),
        ("aipp_mode: Static", "static or dynamic"),
        ("mean_chn_0: 123.675", "min_chn"),
        ("crop: yes", "true"),
        ("crop_size_w = 224", "Expected"),
        ("crop_size_w\uff1a224", "Expected"),
        ("crop_size_w: 99999999999", "range"),
        ("related_input_rank: -1", "range"),
        ("crop_size_w: 2 crop_size_w: 4", "multiple"),
        ("// a comment", "Expected"),
    ],
)
def test_a_parse_error_names_and_quotes_the_line(line, reason):
    with refused(reason) as caught:
        parse_aipp(f"# first\r\naipp_op {{\r\n\t{line}\r\n\tcsc_switch: true\r\n}}")
    assert str(caught.value).startswith(f"line 3: cannot read {line!r}.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no aipp_op block"),
        ("# nothing\n", "no aipp_op block"),
        (f"aipp_op {{\n{NV12}\n", r'line 2: .*"}"'),
        (NV12, "aipp_mode belongs inside aipp_op"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "line 1"),
        (Path("aipp.cfg"), "use read_aipp"),
    ],
)
def test_what_is_no_configuration(text, message):
    with refused(message):
        parse_aipp(text)


def test_text_is_no_path():
    with refused("parse_aipp"):
        read_aipp(TEXT)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("input_format: RGB888_U8", "aipp_mode is missing"),
        ("aipp_mode: 7", "aipp_mode is 7"),
        ("aipp_mode: static", "input_format is missing"),
        ("aipp_mode: static input_format: 5", r"input_format is 5.*RGB888_U8 \(3\)"),
        ("aipp_mode: dynamic", "max_src_image_size is missing"),
        (f"{RGB} resize: true", "resize is on"),
        (f"{RGB} support_rotation: true", "support_rotation is on"),
        (f"{RGB} single_line_mode: true", "single_line_mode is on"),
        (f"{RGB} src_image_size_w: 4097", "src_image_size_w is 4097"),
        (f"{RGB} src_image_size_h: -2", "src_image_size_h is -2"),
        (f"{NV12} src_image_size_h: 225", "src_image_size_h is 225, but must be even"),
        ("aipp_mode: static input_format: YUYV_U8 src_image_size_w: 5", "src_image_size_w is 5, but must be even"),
        (f"{NV12} crop: true load_start_pos_w: 3", "load_start_pos_w is 3, but must be even"),
        (f"{RGB} crop: true crop_size_h: -1", "crop_size_h is -1"),
        (f"{RGB} src_image_size_w: 64 crop: true load_start_pos_w: 1 crop_size_w: 64", "The crop leaves the frame"),
        (f"{RGB} src_image_size_h: 64 crop: true load_start_pos_h: 64", "The crop leaves the frame"),
        (f"{RGB} padding: true top_padding_size: 33", "top_padding_size is 33, but must be from 0 to 32"),
        (f"{RGB} crop: true crop_size_w: 8 crop_size_h: 8", "src_image_size_w is 0 .* crop and padding off"),
        (f"{RGB} src_image_size_w: 8 padding: true", "src_image_size_h is 0 .* crop and padding off"),
        (f"{RGB} mean_chn_1: 256", "mean_chn_1 is 256"),
        (f"{RGB} min_chn_2: nan", "min_chn_2 is nan"),
        (f"{RGB} var_reci_chn_0: 1e6", "var_reci_chn_0 is 1000000.0.*float16"),
        (f"{RGB} csc_switch: true matrix_r1c1: 40000", "matrix_r1c1 is 40000"),
        (f"{RGB} csc_switch: true output_bias_0: 300", "output_bias_0 is 300"),
        (f"{RGB} matrix_r0c0: 1 matrix_r0c0: 2", "matrix_r0c0 is given 2 times"),
    ],
)
def test_a_broken_rule_names_the_block_and_the_field(fields, message):
    with refused(f"aipp_op block 2: {message}"):
        parse_aipp(f"aipp_op {{ {RGB} }}\naipp_op {{ {fields} }}")


@pytest.mark.parametrize("field", [{"crop": "false"}, {"mean_chn_0": 1.5}, {"min_chn_0": "1"}, {"input_edge_idx": 1}])
def test_the_constructor_checks_types(field):
    with refused(f"{next(iter(field))} is"):
        AippConfig(aipp_mode="static", input_format="RGB888_U8", **field)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (f"{NV12} {TO_RGB}", "csc_switch is off"),
        (f"{NV12} csc_switch: true mean_chn_0: 124 mean_chn_1: 116 mean_chn_2: 104", "look like RGB order"),
        (f"{NV12} csc_switch: true rbuv_swap_switch: true", "as NV21 needs"),
        (f"{RGB} var_reci_chn_0: 58.395 var_reci_chn_1: 57.12", "1 / 58.395 = 0.0171248"),
        (f"{RGB} var_reci_chn_0: 4.36681", "4.36681 / 255 = 0.017124"),
        (f"{RGB} matrix_r0c0: 256 matrix_r0c2: 359 matrix_r1c0: 256", "ignored. Drop the matrix"),
        (f"{RGB} matrix_r0c0: 66 matrix_r1c0: -38", "Turn the switch on"),
        (f"{NV12} matrix_r0c0: 298 matrix_r1c0: 298", "Turn the switch on"),
        (f"{RGB} var_reci_chn_0: 0.229", "1 / 58.395 = 0.0171248"),
        ("aipp_mode: static input_format: YUYV_U8 csc_switch: true", "YUV already"),
    ],
)
def test_a_likely_mistake_warns_once_at_the_caller(fields, message):
    with pytest.warns(UserWarning, match=f"aipp_op block 1: .*{message}") as caught:
        block(fields)
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    "fields",
    [
        f"{NV12} csc_switch: true mean_chn_0: 104 mean_chn_1: 116 mean_chn_2: 124",
        f"{NV12} csc_switch: true {TO_RGB} mean_chn_0: 124 mean_chn_1: 116 mean_chn_2: 104 rbuv_swap_switch: true",
        f"{RGB} rbuv_swap_switch: true var_reci_chn_0: 0.0171",
        f"{NV12} src_image_size_w: 64 src_image_size_h: 2 crop: true load_start_pos_w: 2 crop_size_w: 61",
        f"{NV12} src_image_size_w: 64 load_start_pos_w: 3 crop_size_w: 99 left_padding_size: 99",
        "aipp_mode: static input_format: YUV422SP_U8 src_image_size_h: 5",
    ],
)
def test_sound_settings_pass_in_silence(fields):
    assert block(fields).aipp_mode == "static"


@pytest.mark.native
def test_protobuf_is_needed_only_for_parsing():
    printed = run_python("""
        import sys
        sys.modules["google.protobuf"] = None
        from tensorpack import ascend
        ascend.AippConfig(aipp_mode="static", input_format="RGB888_U8")
        try:
            ascend.parse_aipp("aipp_op {}")
        except ImportError as error:
            print(error)
    """)
    assert '"aipp" extra' in printed
