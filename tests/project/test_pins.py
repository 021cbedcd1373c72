import pytest

from tests.fronts import lay_out
from tfleaklint import check
from tfleaklint.knowledge import distributions
from tfleaklint.project.disk import Disk
from tfleaklint.project.pins import Pins

CPU_BUILD = "tensorflow_cpu-2.15.1.dist-info/METADATA"
METADATA = "Metadata-Version: 2.1\nName: tensorflow-cpu\nVersion: 2.15.1\n\nA description.\n"
FILES = [
    ("requirements.txt", "tensorflow (==1.15)\n", "1.15"),
    ("requirements.txt", "tensorflow>=2.15,<2.16\n", "2.15"),
    ("requirements.txt", "tensorflow===1.15.0\n", "1.15"),
    ("requirements.txt", "tensorflow-intel==2.15.0\n", "2.15"),
    ("requirements.txt", "nvidia-tensorflow==1.15.5+nv22.12\n", "1.15"),
    ("requirements.txt", "tensorflow\nkeras~=2.2\n", None),
    ("Dockerfile", "FROM tensorflow/tensorflow:2.4.1-gpu\nRUN pip install keras-tuner\n", "2.4"),
    ("docker/Dockerfile.gpu", "ARG TAG=2.7.0\r\nfrom docker.io/tensorflow/tensorflow:${TAG} AS base\r\n", "2.7"),
    ("Dockerfile", "FROM tensorflow/tensorflow:2.4.1\nRUN pip install 'tensorflow>=2.10'\n", None),
    ("Dockerfile", "# FROM tensorflow/tensorflow:1.15.0\nFROM tensorflow/tensorflow:latest\n", None),
    ("requirements/base.txt", "tensorflow==1.15\n", "1.15"),
    ("pyproject.toml", '[tool.poetry.dependencies]\ntensorflow = {version = "1.15.0", optional = false}\n', "1.15"),
    (
        "pyproject.toml",
        '[project]\ndescription = "Keras 1D convolutions for ECG"\ndependencies = ["tensorflow"]\n',
        None,
    ),
    ("setup.py", 'setup(install_requires=["keras==2.3.1", "tensorflow==1.15"])\n', "1.15"),
    ("setup.py", 'setup(install_requires=["tensorflow"], extras_require={"tf1": ["tensorflow<2"]})\n', None),
    ("environment.yml", "name: tensorflow1\ndependencies:\n - tensorflow\n", None),
    ("uv.lock", '[[package]]\nname = "tensorflow"\nversion = "2.15.1"\n', "2.15"),
    ("requirements.txt", "TensorFlow_GPU [and-cuda] == 2.14.0  # tensorflow==1.15\n", "2.14"),
    ("requirements.txt", "# tensorflow==1.15\ntensorflow-hub==0.4\ntensorflow-metal==1.1\nkeras-tuner==1.0\n", None),
    ("requirements.txt", "tensorflow==2.15.1 \\\n    --hash=sha256:00\n", "2.15"),
    ("requirements.txt", "tensorflow>=1.12\n", None),
    ("requirements.txt", "tensorflow>=1.12,<2\n", "1"),
    ("requirements.txt", "tensorflow>=1.13.*,<2\n", "1"),
    ("requirements.txt", "tensorflow~=2.2\n", "2"),
    ("requirements.txt", "tensorflow~=2.2.0\n", "2.2"),
    ("requirements.txt", "tensorflow==2.*\n", "2"),
    ("requirements.txt", "tensorflow==0.12.1\n", "1"),
    ("requirements.txt", "tensorflow==2.0.0-beta1\n", "2.0"),
    ("requirements.txt", "tensorflow==3.1\n", "3.1"),
    ("requirements.txt", "tf-nightly==2.17.0.dev20240401\n", "2.17"),
    ("requirements.txt", "tensorflow=1.14.0=mkl_py37h45c423b_0\n", "1.14"),
    ("requirements.txt", "tensorflow is needed, 1.15 or so\n", None),
    ("requirements.txt", "tensorflow @ https://example.org/tensorflow_cpu-2.4.1-cp38-none-any.whl\n", "2.4"),
    (
        "requirements.txt",
        "tensorflow==2.15; sys_platform == 'linux'\ntensorflow-macos==2.15; sys_platform == 'darwin'\n",
        "2.15",
    ),
    (
        "requirements.txt",
        "tensorflow==2.15; sys_platform == 'linux'\ntensorflow==2.10; sys_platform == 'win32'\n",
        "2<=2.15",
    ),
    ("requirements.txt", "tensorflow==1.15; python_version < '3.8'\ntensorflow; python_version >= '3.8'\n", None),
    ("requirements.txt", "keras==2.2.4\n", "1"),
    ("requirements.txt", "keras==2.3.1\n", None),
    ("requirements.txt", "keras==2.4.3\n", "2"),
    ("requirements.txt", "keras==2.13.1\ntensorflow>=2.10\n", "2.13"),
    ("requirements.txt", "keras>=3\n", "2"),
    ("requirements.txt", "keras\n", None),
    ("requirements.txt", "tf-keras==2.19.0\n", "2.19"),
    ("requirements.txt", "keras==2.2.4\ntensorflow==2.4\n", "2.4"),
    ("pyproject.toml", '[project]\ndependencies = ["tensorflow-cpu>=2.14,<2.15"]\n', "2.14"),
    (
        "pyproject.toml",
        '[project.optional-dependencies]\ncpu = ["tensorflow==1.15"]\ngpu = ["tensorflow-gpu==1.15.2"]\n',
        "1.15",
    ),
    ("pyproject.toml", '[project.optional-dependencies]\nold = ["tensorflow<2"]\nnew = ["tensorflow>=2"]\n', None),
    ("pyproject.toml", '[dependency-groups]\ntrain = ["tensorflow==2.16.1", {include-group = "a"}]\n', "2.16"),
    ("pyproject.toml", '[tool.poetry.dependencies]\ntensorflow = "^2.4"\n', "2"),
    ("pyproject.toml", '[tool.poetry.dependencies]\ntensorflow = "^1.15"\n', "1.15"),
    ("pyproject.toml", '[tool.poetry.dependencies]\ntensorflow = "~2.4.1"\n', "2.4"),
    ("pyproject.toml", '[tool.poetry.dependencies]\ntensorflow = ">=2.9 <2.10"\n', "2.9"),
    ("pyproject.toml", '[tool.poetry.dependencies]\ntensorflow = "*"\n', None),
    ("pyproject.toml", '[tool.poetry.dependencies]\ntensorflow = "1.15.5 || ^2"\n', None),
    (
        "pyproject.toml",
        '[tool.poetry.dependencies]\ntensorflow = [{version = "2.10", platform = "a"}, {version = "2.15"}]\n',
        "2<=2.15",
    ),
    ("pyproject.toml", '[tool.poetry.group.ml.dependencies]\ntensorflow = "2.13.*"\n', "2.13"),
    ("pyproject.toml", '[project]\ndependencies = "tensorflow==1.15"\n[tool]\npoetry = 1\n', None),
    ("pyproject.toml", '[project\n"tensorflow==1.15"', None),
    ("Pipfile", '[packages]\ntensorflow = {version = "==2.3.1", extras = []}\n', "2.3"),
    ("Pipfile", '[packages]\ntensorflow = "*"\n', None),
    ("Pipfile.lock", '{"default": {"tensorflow": {"hashes": [], "version": "==1.14.0"}}}', "1.14"),
    ("Pipfile.lock", '["tensorflow"', None),
    ("poetry.lock", '[[package]]\nname = "a"\nversion = "1"\n[package.extras]\ntf = ["tensorflow (==1.15)"]\n', None),
    (
        "pdm.lock",
        '[[package]]\nname="tensorflow"\nversion="2.10"\n[[package]]\nname="tensorflow"\nversion="2.19"\n',
        "2<=2.19",
    ),
    ("pylock.toml", '[[packages]]\nname = "tensorflow"\nversion = "2.19.0"\n', "2.19"),
    ("conda-lock.yml", "package:\n- name: tensorflow\n  version: 2.10\n", "2.10"),
    ("environment.yml", "dependencies:\n - conda-forge::tensorflow-gpu=2.10\n", "2.10"),
    ("environment.yml", "dependencies: [tensorflow=2]\n", "2"),
    ("environment.yml", "dependencies:\n - tensorflow 1.15.* gpu_py37*\n", "1.15"),
    ("environment.yml", "dependencies:\n - tensorflow >=2.4,<2.5\n", "2.4"),
    ("conda_env.yaml", "dependencies:\n - pip:\n   - tensorflow==2.4.1\n", "2.4"),
    ("environment.yml", "dependencies: [tensorflow=1.15\n", None),
    (
        "setup.cfg",
        "[a]\nb = tensorflow==2.1, 100%\n[options]\ninstall_requires =\n  numpy\n  tensorflow<2  # graphs\n",
        "1",
    ),
    ("setup.cfg", "[options.extras_require]\ngpu = tensorflow-gpu==2.3\n", "2.3"),
    ("setup.cfg", "tensorflow==1.15", None),
    (
        "setup.py",
        'A = ["numpy"]\nA += ["tensorflow==1.14"]\nprint "tensorflow==2.1"\nsetup(install_requires=A + B)\n',
        "1.14",
    ),
    (
        "setup.py",
        'def f():\n  return ["tensorflow-gpu<2" if gpu else "tensorflow<2"]\nsetup(**{"install_requires": f()})\n',
        "1",
    ),
    ("setup.py", 'extras = {}\nextras["tf"] = ["tensorflow==2.5"]\nsetup(extras_require=extras)\n', "2.5"),
    ("setup.py", 'setup(description="tensorflow==1.15", keywords=["keras 1"])\n', None),
]


def release(folder, files, inside=""):
    lay_out(folder, files)
    return Pins(Disk(), str(folder)).release(str(folder / inside))


@pytest.mark.parametrize(("name", "text", "expected"), FILES)
def test_each_kind_of_file_however_it_was_saved(tmp_path, name, text, expected):
    assert release(tmp_path, {name: text}) == expected
    for encoding in ("utf-8-sig", "utf-16"):  # PowerShell's `>` writes these.
        (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
        assert release(tmp_path, {}) == expected


def test_every_build(tmp_path):
    builds = [name for name, needs in distributions().items() if needs is None]
    assert {"tensorflow-macos", "tensorflow-rocm", "intel-tensorflow", "tensorflow-directml"} < set(builds)
    assert {release(tmp_path, {"requirements.txt": f"{name}==1.15.5"}) for name in builds} == {"1.15"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"requirements.txt": "-r deps/a.pip", "deps/a.pip": "-r a.pip\n-c b", "deps/b": "tensorflow==2.4"}, "2.4"),
        ({"requirements.txt": "--requirement=gone.txt\n-r .\ntensorflow==2.4"}, "2.4"),
        ({"environment.yml": "dependencies:\n- pip:\n  - -r file:a.pip", "a.pip": "tensorflow==2.4"}, "2.4"),
        ({"requirements.txt": "tensorflow>=2.4", "constraints.txt": "tensorflow<2.5"}, "2.4"),
        ({"requirements.txt": "tensorflow==2.4", "requirements-gpu.txt": "tensorflow-gpu==2.10"}, "2<=2.10"),
        ({"requirements-1.txt": "tensorflow==1.15", "requirements-2.txt": "tensorflow==2.4"}, "<=2.4"),
        ({"requirements.txt": "tensorflow==2.4", "uv.lock": '[[package]]\nname="tensorflow"\nversion="2.9"'}, "2.9"),
    ],
)
def test_several_files(tmp_path, files, expected):
    assert release(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": "* [Tensorflow](https://www.tensorflow.org/) (1.9). Used to train."}, "1.9?"),
        ({"README.md": "Written in python 3.7.9 with tensorflow 2.4."}, "2.4?"),
        ({"readme.rst": "Tested with TensorFlow 2.3, 2.4 and 2.6.1 on Ubuntu 20.04"}, "2?"),
        ({"README.md": "Needs TensorFlow 2.4 or later"}, "2?"),
        ({"README.md": "Tested on TensorFlow 2.15 and the newest release"}, "2?"),
        ({"README.md": "TensorFlow (>=**2.6**)"}, "2?"),
        ({"README.md": "A TensorFlow 2.0 implementation"}, "2?"),
        ({"README.md": "Ported from TensorFlow 1.12; now needs tensorflow>=2.16"}, None),
        ({"README.md": "Uses TensorFlow, version-controlled, and tensorflow-probability 2.5"}, None),
        ({"README.md": "TensorFlow 2.4", "requirements.txt": "tensorflow>=2.2"}, "2.4?2"),
        ({"README.md": "TensorFlow 2.4", "requirements.txt": "tensorflow>=2.16"}, "2"),
        ({"README.md": "TensorFlow 2.4", "requirements.txt": "tensorflow==2.15"}, "2.15"),
        ({"environment.yml": "dependencies:\n  - python=3.7.4\n  - tensorflow>=2"}, "2<=2.11"),
        ({"environment.yml": "dependencies:\n  - python>=3.7\n  - tensorflow>=2"}, "2"),
        ({"Dockerfile": "FROM python:3.8-slim", "requirements.txt": "tensorflow"}, "<=2.13"),
        ({"environment.yml": "dependencies:\r  - python=3.7\r"}, "<=2.11"),
        ({".python-version": "3.6.15\n"}, "<=2.6"),
        ({"runtime.txt": "python-3.12.1"}, None),
        ({"envs/gpu.yml": "dependencies: [tensorflow=2.13]"}, "2.13"),
        ({"src/requirements.txt": "tensorflow==2.4.0"}, "2.4"),
        ({"requirements.txt": "numpy\n#tensorflow==2.8.0  # from conda"}, "2.8?"),
        ({"requirements.txt": "# tensorflow is installed by hand\n# tensorflow>=2.8"}, None),
        ({"requirements.txt": "# tensorflow==1.15\ntensorflow>=2.16"}, "2"),
        ({f".venv/lib/python3.11/site-packages/{CPU_BUILD}": METADATA, "README.md": "TensorFlow 2.4"}, "2.15?"),
        ({f"venv/Lib/site-packages/{CPU_BUILD}": METADATA, "requirements.txt": "tensorflow>=2"}, "2.15?2"),
        ({f"venv/Lib/site-packages/{CPU_BUILD}": METADATA, "requirements.txt": "tensorflow==2.8"}, "2.8"),
        ({f"venv/Lib/site-packages/{CPU_BUILD}": METADATA.replace("cpu", "hub")}, None),
    ],
)
def test_hints_narrow_what_the_pins_leave_open(tmp_path, files, expected):
    assert release(tmp_path, files) == expected


def test_a_pin_is_believed_before_a_nearer_hint(tmp_path):
    files = {"requirements.txt": "tensorflow==2.15", "a/README.md": "TensorFlow 2.4"}
    assert release(tmp_path, files, "a") == "2.15"
    (tmp_path / "requirements.txt").unlink()
    assert release(tmp_path, {}, "a") == "2.4?"


def test_the_nearest_folder_that_settles_it(tmp_path):
    files = {"requirements.txt": "tensorflow==2.4", "a/requirements.txt": "tensorflow<2", "b/requirements.txt": "six"}
    assert [release(tmp_path, files, inside) for inside in ("a/deep", "b")] == ["1", "2.4"]


def test_an_edit_of_an_included_file_is_seen(tmp_path):
    disk = Disk()
    pins = Pins(disk, str(tmp_path))
    for version in ("1.15", "2.15"):
        lay_out(tmp_path, {"requirements.txt": "-r base.pip", "base.pip": f"tensorflow=={version}"})
        disk.refresh({})
        pins.refresh()
        assert pins.release(str(tmp_path)) == version


def test_a_fix_never_rests_on_a_guess(tmp_path):
    loop = "import tensorflow as tf\nx = tf.constant(1)\nwhile True:\n    print(tf.keras.backend.eval(x + x))\n"
    lay_out(tmp_path, {".git/HEAD": "", "README.md": "Written for TensorFlow 1.12.", "main.py": loop})
    (guessed,) = check([tmp_path], cache=False)
    assert (guessed.code, guessed.fix) == ("TFL102", None)
    assert "a guess" in guessed.remedy
    (settled,) = check([tmp_path], cache=False, tf_version="1.12")
    assert settled.fix is not None
    assert "a guess" not in settled.remedy


GPU_IMAGE = "FROM tensorflow/tensorflow:2.10.0-gpu"
ENVIRONMENT = "dependencies: [tensorflow=2.13]"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"req.txt": "tensorflow==2.12.0"}, "2.12"),
        ({"README.md": "Once for TensorFlow 1.13.\n```\n$ pip install six 'tensorflow==2.7.1'\n```"}, "2.7?"),
        ({"README.md": "For TensorFlow 2.4: `pip install tensorflow`"}, "2.4?"),
        ({"README.md": "`pip install tensorflow==2.4`, or else `pip install tensorflow`"}, "2.4?"),
        ({"setup.sh": "if true; then\n  pip install tensorflow==2.13;\nfi"}, "2.13?"),
        ({"install.sh": "pip install tensorflow==2.13", "requirements.txt": "tensorflow>=2.16"}, "2"),
        ({"README.md": "conda create -n a python=3.7.4 -y"}, "<=2.11?"),
        ({"README.md": "conda create -n a python=3.7\nconda create -n b python=3.12"}, None),
        ({"Dockerfile": "FROM nvcr.io/nvidia/tensorflow:23.12-tf2-py3"}, "2.14?"),
        ({"Dockerfile": "FROM nvcr.io/nvidia/tensorflow:23.03-tf1-py3"}, "1?"),
        ({"Dockerfile": "FROM nvcr.io/nvidia/tensorflow:23.04-tf2-py3"}, "2<=2.12?"),
        ({"Dockerfile": "FROM nvcr.io/nvidia/tensorflow:29.01-tf2-py3"}, "2?"),
        ({"Dockerfile": "FROM nvcr.io/nvidia/pytorch:23.12-py3"}, None),
        ({"README.md": "shifter --image=someone/tensorflow:ngc-22.08-tf2-v0"}, "2.9?"),
        ({"requirements.txt": "Keras>=2\ntheano>=0.9"}, "+theano?"),
        ({"environment.yml": "dependencies:\n - keras=1.2.1\n - theano"}, "1+theano?1"),
        ({"requirements.txt": "keras\ntheano\ntensorflow"}, None),
        ({"requirements.txt": "keras>=3\ntheano"}, "2"),
        ({"requirements.txt": "keras\ntheano-pymc\n# theano"}, None),
        ({"README.md": "Needs Keras 0.2.0."}, "+theano?"),
        ({"README.md": "Ported from Keras 0.3.3 and Theano to Keras 2.2."}, None),
        ({"dockerfiles/gpu/Dockerfile": GPU_IMAGE, "requirements.txt": "tensorflow>=2"}, "2.10?2"),
        ({"dockerfiles/gpu/Dockerfile": GPU_IMAGE, "requirements.txt": "tensorflow>=2.16"}, "2"),
        ({"dockerfiles/gpu/Dockerfile": GPU_IMAGE, "README.md": "TensorFlow 2.4"}, "2.4?"),
        ({"tools/envs/a.yml": ENVIRONMENT, "tools/envs/b.yml": ENVIRONMENT, "tools/envs/c.yml": "a: b"}, "2.13?"),
        ({"tools/envs/a.yml": ENVIRONMENT, "dockerfiles/Dockerfile": GPU_IMAGE}, None),
        ({"other/envs/a.yml": ENVIRONMENT, "other/train.py": "", "other/model.py": ""}, None),
        ({"other/envs/a.yml": ENVIRONMENT, "other/README.md": ""}, None),
        ({"README.md": "Accuracy with Keras: 0.93"}, None),
        ({"other/requirements.txt": "tensorflow==2.4"}, None),
        ({"data/envs/a.yml": ENVIRONMENT, **{f"data/{number}.png": "" for number in range(200)}}, None),
    ],
)
def test_signs_outside_the_usual_files(tmp_path, files, expected):
    assert release(tmp_path, files) == expected


def test_a_pin_in_a_folder_for_setting_up_is_seen_to_come_and_change(tmp_path):
    disk = Disk()
    pins = Pins(disk, str(tmp_path))
    assert pins.release(str(tmp_path)) is None
    for version in ("2.4", "2.15"):
        lay_out(tmp_path, {"docker/gpu/requirements.txt": f"tensorflow=={version}"})
        disk.refresh({})
        pins.refresh()
        assert pins.release(str(tmp_path / "app")) == f"{version}?"
    pins.changed = False
    pins.refresh()
    pins.release(str(tmp_path))
    assert not pins.changed
