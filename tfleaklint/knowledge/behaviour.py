"""What the methods and attributes of TensorFlow's objects do, and which code frameworks repeat."""

from __future__ import annotations

from typing import NamedTuple


class Member(NamedTuple):
    returns: str
    flags: frozenset[str]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _table(text: str) -> dict[tuple[str, str], Member]:
    """Each line is `kinds: names -> returns flags`."""
    table = {}
    for line in text.strip().splitlines():
        kinds, _, rest = line.partition(":")
        names, _, result = rest.partition("->")
        returns, *flags = result.split()
        member = Member(returns, frozenset(flags))
        table.update({(kind, name): member for kind in kinds.split() for name in names.split()})
    return table


# Besides the flags of functions: `run` executes the graph, `loads` does so only to set a variable, and a `nested`
# result may be a tuple or a dictionary of tensors.
METHODS = _table("""
tensor variable operation: eval run -> array run
tensor variable: __add__ __sub__ __mul__ __truediv__ __pow__ __matmul__ __neg__ __getitem__ -> tensor op
tensor variable: numpy -> array eager
tensor variable: get_shape -> plain
variable tensor: assign assign_add assign_sub -> tensor op assign
variable tensor: scatter_update scatter_add scatter_sub scatter_nd_update -> tensor op assign
variable tensor: read_value initialized_value sparse_read count_up_to -> tensor op
variable tensor: load -> plain run loads
optimizer: minimize apply_gradients -> operation op variables
optimizer: compute_gradients -> tensors op
optimizer: get_gradients get_updates -> tensors op
optimizer: variables get_weights -> variables
optimizer: get_slot -> variable
ema: apply -> operation op variables
ema: average -> variable
ema: variables_to_restore -> dict
saver: save restore -> plain run
queue: enqueue enqueue_many close -> operation op stateful
queue: dequeue dequeue_many dequeue_up_to size -> tensor op stateful nested
reader: read read_up_to -> tensors op stateful
table: lookup size insert -> tensor op stateful
cell: zero_state get_initial_state -> tensor op nested
iterator: get_next -> tensor op stateful nested
iterator: make_initializer -> operation op stateful
iterator: string_handle -> tensor
distribution: sample -> tensor op random
distribution: log_prob prob entropy mean stddev variance mode kl_divergence cdf -> tensor op
tensor_array: read stack gather concat size -> tensor op stateful
tensor_array: write unstack scatter -> tensor_array op stateful
metric: update_state result -> tensor op stateful
layer: apply -> tensor op nested
layer model: get_weights count_params -> plain
layer model: get_output_at get_input_at -> tensor
layer model: set_weights load_weights -> plain run loads
model: get_layer -> layer
model: fit fit_generator train_on_batch -> plain run trains
model: predict predict_on_batch predict_generator predict_classes predict_proba -> array run
model: evaluate evaluate_generator test_on_batch -> plain run
graph: get_tensor_by_name as_graph_element -> tensor
graph: get_operation_by_name -> operation
graph: get_operations get_collection get_collection_ref -> tensors
tape: gradient jacobian -> tensor nested
""")

ATTRIBUTES = _table("""
tensor variable operation: op initializer -> operation
tensor variable: initial_value values indices dense_shape -> tensor
operation tensor: outputs inputs -> tensors
tensor variable operation: shape dtype name device type -> plain
iterator table: initializer init -> operation
optimizer: lr learning_rate decay iterations momentum beta_1 beta_2 -> variable
layer model: input output -> tensor nested
model: total_loss -> tensor
layer model: inputs outputs losses updates -> tensors
layer model cell: weights trainable_weights non_trainable_weights variables trainable_variables -> variables
layer: kernel bias embeddings -> variable
model: layers -> layers
model: optimizer -> optimizer
""")

# On an object of unknown type, these build an op if their result is what gets run.
METHODS_OF_UNKNOWNS = {
    name: METHODS[kind, name]
    for kind, names in {
        "variable": "assign assign_add assign_sub",
        "optimizer": "minimize apply_gradients",
        "iterator": "get_next make_initializer",
        "cell": "zero_state",
        "queue": "enqueue enqueue_many dequeue dequeue_many",
    }.items()
    for name in names.split()
}
# What only the parts of a model have. A loop whose own variable has one of these goes over such parts.
MODEL_PART_ATTRIBUTES = _words("""
    assign eval get_shape initializer op name output get_weights set_weights trainable weights load trainable_weights
""")

# Code that has none of these, and mentions no code that has, can only build ops.
ACTING_METHODS = _words("""
    run eval partial_run make_callable fit fit_generator train_on_batch test_on_batch evaluate evaluate_generator
    predict predict_on_batch predict_generator predict_classes predict_proba set_weights load_weights
    from_config finalize as_numpy_iterator
""")
ACTING_NAMES = _words("""
    Session InteractiveSession get_session get_default_session Graph reset_default_graph clear_session Saver
    import_meta_graph eval get_value batch_get_value set_value batch_set_value Model Sequential load_model clone_model
    applications model_from_json model_from_yaml model_from_config function defun ConfigProto GPUOptions
    LambdaCallback LearningRateScheduler import_module
""")

DATASET_STAGES = _words("""
    apply batch bucket_by_sequence_length cache concatenate enumerate filter flat_map group_by_window interleave map
    padded_batch prefetch ragged_batch rebatch repeat scan shard shuffle skip take take_while unbatch unique window
    with_options
""")
# Spark, pandas and others have `map` and `cache` too; these names are tf.data's own.
DISTINCTIVE_STAGES = _words("prefetch padded_batch unbatch interleave with_options batch")
DATASET_ITERATORS = _words("make_one_shot_iterator make_initializable_iterator")
EXPANDING_OPS = (
    "decode",
    "resize",
    "one_hot",
    "read_file",
    "tile",
    "stft",
    "spectrogram",
    "py_func",
    "numpy_function",
    "pad",
    "_to_rgb",
)
# Functions whose results hold tuples or lists as well as tensors.
NESTING_FUNCTIONS = ("rnn", "clip_by_global_norm", "ctc", "decode", "seq2seq", "clip_gradient")
WIDENING_OPS = ("cast", "convert_image_dtype", "to_float")

_BATCH_AND_EPOCH = (
    "on_epoch_begin on_epoch_end on_batch_begin on_batch_end on_train_batch_begin on_train_batch_end "
    "on_test_batch_begin on_test_batch_end on_predict_batch_begin on_predict_batch_end"
)
_HTTP = "get post put patch delete"
CALLBACK_METHODS = tuple(_BATCH_AND_EPOCH.split())
# A base class's name starts with the first and ends with the second. The framework repeats the methods listed.
REPEATED_METHODS: tuple[tuple[str, str, tuple[str, ...], str], ...] = tuple(
    (package, base, tuple(methods.split()), repeats)
    for package, base, methods, repeats in (
        ("keras.callbacks.", "", _BATCH_AND_EPOCH, "Keras calls {} throughout training"),
        ("keras.", ".Sequence", "__getitem__ on_epoch_end", "Keras calls {} throughout training"),
        ("keras.", ".PyDataset", "__getitem__ on_epoch_end", "Keras calls {} throughout training"),
        ("tf.", "Hook", "before_run after_run", "the session calls {} around every run"),
        ("tf.", "SaverListener", "before_save after_save", "the session calls {} for every checkpoint"),
        ("tornado.", "Handler", _HTTP + " on_message initialize prepare", "the server calls {} for every request"),
        ("flask", "Resource", _HTTP, "the server calls {} for every request"),
        ("flask.", "View", _HTTP + " dispatch_request", "the server calls {} for every request"),
        ("django.", "View", _HTTP, "the server calls {} for every request"),
        ("rest_framework.", "View", _HTTP, "the server calls {} for every request"),
        ("", "HTTPRequestHandler", "do_GET do_POST do_PUT", "the server calls {} for every request"),
        ("socketserver.", "RequestHandler", "handle", "the server calls {} for every request"),
        ("gym", ".Env", "step reset", "an agent calls {} throughout training"),
    )
)
WEB_PACKAGES = _words("flask fastapi bottle sanic quart aiohttp starlette socketio flask_socketio celery")
WEB_DECORATORS = frozenset(f"{_HTTP} route api_route websocket on task shared_task".split())
VIEW_DECORATORS = _words("api_view csrf_exempt require_POST require_GET require_http_methods")

# A function that hands itself to one of these goes on being called.
SCHEDULERS = _words("Timer after enter enterabs call_later call_soon call_at add_timeout singleShot")
# Methods of pandas that call a function for every row or cell.
ROW_METHODS = _words("apply progress_apply applymap")

_TRIAL = "the search calls {} for every trial"
_REQUEST = "the server calls {} for every request"
_FRAME = "MoviePy calls {} for every frame"
IMAGE_GENERATORS = _words("keras.preprocessing.image.ImageDataGenerator keras_preprocessing.image.ImageDataGenerator")
# These wrap a function that builds a model, for scikit-learn, whose searches then call it for every fold.
MODEL_WRAPPERS = ("KerasClassifier", "KerasRegressor")
SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "cross_val_score", "cross_val_predict", "cross_validate")
# Functions, and methods after `()`, that call a function they are given again and again.
REPEATING_CALLS = {
    "hyperopt.fmin": _TRIAL,
    "hyperopt.fmin.fmin": _TRIAL,
    "skopt.gp_minimize": _TRIAL,
    "skopt.forest_minimize": _TRIAL,
    "skopt.gbrt_minimize": _TRIAL,
    "skopt.dummy_minimize": _TRIAL,
    "bayes_opt.BayesianOptimization": _TRIAL,
    "GPyOpt.methods.BayesianOptimization": _TRIAL,
    "optuna.create_study().optimize": _TRIAL,
    "optuna.load_study().optimize": _TRIAL,
    "optuna.study.create_study().optimize": _TRIAL,
    "wandb.agent": _TRIAL,
    "scipy.optimize.minimize": _TRIAL,
    "scipy.optimize.fmin": _TRIAL,
    "scipy.optimize.fmin_l_bfgs_b": _TRIAL,
    "scipy.optimize.differential_evolution": _TRIAL,
    "scipy.optimize.brute": _TRIAL,
    "keras.callbacks.LearningRateScheduler": "Keras calls {} before every epoch",
    "rospy.Subscriber": "ROS calls {} for every message",
    "deap.base.Toolbox().register": "DEAP calls {} for every individual",
    **dict.fromkeys(IMAGE_GENERATORS, "Keras calls {} for every image"),
    **dict.fromkeys(("moviepy.editor.VideoFileClip().fl_image", "moviepy.VideoFileClip().image_transform"), _FRAME),
    **dict.fromkeys(
        _words("""
            gradio.Interface fastapi.Depends wsgiref.simple_server.make_server aiohttp.web.get aiohttp.web.post
            django.urls.path django.urls.re_path django.conf.urls.url
        """),
        _REQUEST,
    ),
    "matplotlib.animation.FuncAnimation": "the animation calls {} for every frame",
}
