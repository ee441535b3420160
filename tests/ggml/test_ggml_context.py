"""The pool's accounting and the tensors in it, against ggml's figures, NumPy's views and libggml."""

import gc
import itertools
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p

import numpy as np
import pytest
from ggml_cases import gaussian, need_libggml

import ggml_peers
import tensorpack as tp
from support.checks import assert_same, refused
from tensorpack import BufferSizeError, ggml
from tensorpack.ggml import Context, ObjectType


@pytest.fixture
def context():
    return Context(1 << 20)


def counting(context, *shape, name="f32"):
    tensor = context.new_tensor(name, shape[::-1], "x")
    tensor.numpy()[...] = np.arange(np.prod(shape)).reshape(shape)
    return tensor


def test_what_each_object_costs(context):
    tensor = context.new_tensor("q4_0", (32, 1))
    tensor.view(32)
    assert context.new_buffer(17).shape == (17,)
    context.new_graph(tensor)
    assert [(item.type, item.offs, item.size) for item in context.objects] == [
        (ObjectType.TENSOR, 32, 368),
        (ObjectType.TENSOR, 432, 336),
        (ObjectType.WORK_BUFFER, 800, 32),
        (ObjectType.GRAPH, 864, 82_576),
    ]
    assert context.used_mem == 400 + 368 + 64 + 82_608


def test_an_owned_pool_is_rounded_up_and_an_exact_fit_succeeds():
    context = Context(369)
    assert context.new_tensor("f32", 4).data.ctypes.data % 64 == 368 % 64
    assert context.used_mem == 384
    with refused("needed 32 bytes, available 16", error=BufferSizeError):
        Context(0).new_buffer(0)


def test_a_full_pool_stays_usable():
    context = Context(1024)
    tensor = context.new_tensor("f32", 64)
    for make in (tensor.cont, lambda: context.new_tensor("f32", 64)):
        with refused("needed 1248 bytes, available 1024.* takes 624, and 400 are free", error=BufferSizeError):
            make()
    with refused("needed", error=BufferSizeError):
        context.new_graph(tensor)
    assert (context.used_mem, len(context.objects), tensor.name) == (624, 1, "")
    context.new_tensor("f32", 8)
    assert context.used_mem == 1024


def test_a_pool_in_the_callers_memory():
    memory = np.zeros(1024, np.uint8)
    tensor = Context(1000, memory).new_tensor("i8", 3)
    tensor.numpy()[:] = 1, 2, 3
    assert memory[367:372].tolist() == [0, 1, 2, 3, 0]
    with refused("needed 1008 bytes, available 1000", error=BufferSizeError):
        Context(1000, memory).new_buffer(961)
    with refused("only 1024 bytes", error=BufferSizeError):
        Context(1025, memory)
    for wrong, message in ((memory[4:], "first 12 bytes"), (memory[::2], "contiguous"), (bytes(64), "read-only")):
        with refused(message):
            Context(16, wrong)


def test_no_alloc():
    context = Context(4096, no_alloc=True)
    tensor = context.new_tensor("f32", (1000, 1000))
    row = tensor.view(1000, offset=4000)
    assert tensor.data is row.data is tensor.cont().data is tensor.buffer is None
    assert context.used_mem == 3 * 368
    with refused("no_alloc"):
        row.numpy()
    with refused("Expected 4000000 bytes", error=BufferSizeError):
        tensor.data = bytes(4)
    with refused("not to a view"):
        row.data = bytes(4000)
    tensor.data = values = np.arange(10**6, dtype=np.float32)
    assert row.buffer is values
    assert_same(row.numpy(), values[1000:2000])


def test_a_tensor_keeps_its_pool_alive():
    memory = bytearray(2048)
    skip = -np.frombuffer(memory, np.uint8).ctypes.data % 16
    tensor = counting(Context(2000, memoryview(memory)[skip:]), 2, 3).transpose()
    gc.collect()
    with pytest.raises(BufferError):
        memory.clear()
    assert tensor.cont().numpy().tolist() == [[0, 3], [1, 4], [2, 5]]
    del tensor
    memory.clear()  # nothing waits for the cycle collector


def test_extents_strides_and_span(context):
    tensor = context.new_tensor("q4_K", (512, 3))
    assert (tensor.ne, tensor.nb, tensor.nbytes) == ((512, 3, 1, 1), (144, 288, 864, 864), 864)
    assert (tensor.numpy().shape, tensor.type) == ((3, 288), ggml.traits("q4_K"))
    assert (tensor.op, tensor.src, tensor.view_src, tensor.flags, tensor.extra) == ("NONE", (), None, 0, None)
    assert counting(context, 4, 8).view((3, 4), (32,)).nbytes == 108
    empty = context.new_tensor("f32", (4, 0)).transpose().cont()
    assert (empty.nbytes, empty.numpy().shape) == (0, (4, 0))


def test_a_view_of_a_view_points_at_the_root(context):
    root = counting(context, 6, 8)
    outer = root.view((4, 5), 32, offset=36)
    inner = outer.view((2, 2), (4, 64), offset=4)
    assert (inner.view_src, inner.view_offs, inner.src, inner.op_params[:2]) == (root, 40, (outer,), (4, 0))
    assert (inner.name, inner.op) == ("x (view) (view)", "VIEW")
    assert_same(inner.numpy(), root.numpy()[1:5:2, 2:4])
    assert np.shares_memory(inner.numpy(), root.data)


@pytest.mark.parametrize("name", ["f32", "f16", "bf16", "i8", "i16", "i32", "i64", "f64"])
def test_every_permutation(name, context):
    tensor = counting(context, 2, 3, 4, 5, name=name)
    for axes in itertools.permutations(range(4)):
        expected = np.moveaxis(tensor.numpy().T, range(4), axes).T
        view = tensor.permute(*axes)
        copy = view.cont()
        assert_same(view.numpy(), expected)
        assert copy.data.tobytes() == expected.tobytes()
        assert (copy.ne, copy.op, copy.src, copy.view_src) == (view.ne, "CONT", (view,), None)
    assert context.new_tensor(name, (2, 3, 5)).permute(1, 2, 0, 3).ne == (5, 2, 3, 1)


def test_reshape_ignores_the_strides_of_single_axes(context):
    column = counting(context, 12).transpose()
    assert column.reshape((4, 3)).numpy().tolist() == np.arange(12).reshape(3, 4).tolist()


def test_quantized_rows_can_be_cut_and_permuted(context, rng):
    tensor = context.new_tensor("q8_0", (96, 3, 2))
    ggml.quantize(gaussian(rng, 2, 3, 96), tensor.type, out=tensor.data)
    values = ggml.dequantize(tensor.numpy(), tensor.type)
    copy = tensor.view((64, 3, 2), tensor.nb, offset=34).permute(0, 2, 1).cont()
    assert_same(ggml.dequantize(copy.numpy(), copy.type), values[..., 32:].swapaxes(0, 1))


def test_pack_takes_a_tensor(context):
    view = counting(context, 4, 5, 3).permute(2, 0, 1)
    assert_same(tp.pack(view, "chw32"), tp.pack(view.numpy().copy(), "chw32"))
    with refused("dequantize"):
        tp.pack(context.new_tensor("q4_0", 32), "linear")


def test_a_graph_lists_each_tensor_once_after_its_sources(context):
    a, b = context.new_tensor("f32", (2, 3)), context.new_tensor("f32", 4, "b")
    turned = a.transpose()
    first, second = turned.cont(), turned.view(2)
    graph = context.new_graph(second, b, first, turned)
    assert (graph.nodes, graph.leafs) == ((turned, second, first), (a, b))
    assert (a.name, b.name, first.flags) == ("leaf_0", "b", 16)


def test_a_graph_holds_2048_nodes():
    context = Context(1 << 20)
    tensor = context.new_tensor("f32", 1, "é" * 31)
    for _ in range(2048):
        tensor = tensor.transpose()
    assert len(context.new_graph(tensor).nodes) == 2048
    assert tensor.name == "é" * 31 + " "
    with refused("2049 nodes"):
        context.new_graph(tensor.transpose())


REFUSALS = {
    "spans 3012 bytes from offset 0, .* has 128": lambda c, t, q: t.view((3, 4), (1000,)),
    "spans 8 bytes from offset 124": lambda c, t, q: t.view(2, offset=124),
    "offset is -4": lambda c, t, q: t.view(2, offset=-4),
    "entry of nb is -32": lambda c, t, q: t.view((2, 2), (-32,), 64),
    "starting with the type's size, 4": lambda c, t, q: t.view((2, 2), (32, 4)),
    "has 33 values, but the tensor has 32": lambda c, t, q: t.reshape((3, 11)),
    r"axes is \(0, 0, 1, 2\)": lambda c, t, q: t.permute(0, 0, 1, 2),
    "q4_0 tensor cannot be transposed": lambda c, t, q: q.transpose(),
    "blocks run along axis 0": lambda c, t, q: q.permute(2, 1, 0, 3),
    "row of 16 values": lambda c, t, q: q.reshape((16, 16)),
    "row of 33 values": lambda c, t, q: q.view(33),
    "row of 48 values": lambda c, t, q: c.new_tensor("q4_0", (48, 2)),
    "1 to 4 axes": lambda c, t, q: c.new_tensor("f32", (1, 1, 1, 1, 1)),
    "entry of ne is 2.0": lambda c, t, q: c.new_tensor("f32", (2.0,)),
    "size in bytes": lambda c, t, q: c.new_tensor("f32", (2**40, 2**40)),
    "at most 63 bytes": lambda c, t, q: c.new_tensor("f32", 1, "n" * 64),
    "nbytes is -1": lambda c, t, q: c.new_buffer(-1),
    "list, not a Tensor": lambda c, t, q: c.new_graph([t]),
    "only in a no_alloc context": lambda c, t, q: setattr(t, "data", bytearray(128)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_takes_nothing_from_the_pool(message, context):
    plain, quantized = counting(context, 4, 8), context.new_tensor("q4_0", (64, 4))
    before = context.objects
    with refused(message):
        REFUSALS[message](context, plain, quantized)
    assert context.objects == before


def test_reshape_needs_a_contiguous_tensor(context):
    with refused(r"Call cont\(\) first"):
        counting(context, 2, 3).transpose().reshape(6)


@pytest.mark.parametrize("no_alloc", [False, True])
@pytest.mark.parametrize("name", ["f32", "i8", "f16", "q4_0", "q6_K"])
def test_random_chains_against_libggml(name, no_alloc, rng):
    call, kind = need_libggml().call, ggml.traits(name)
    memory = np.empty(1 << 22, np.uint8)
    ours = Context(memory.size, memory, no_alloc)
    theirs = call("ggml_init", c_void_p, ggml_peers.PoolParameters(memory.size, memory.ctypes.data, no_alloc))

    def both(tensor, symbol, *arguments):
        address = call(f"ggml_{symbol}", c_void_p, theirs, *arguments)
        struct = ggml_peers.Tensor.from_address(address)
        assert (tensor.ne, tensor.nb, tensor.op_params) == tuple(map(tuple, (struct.ne, struct.nb, struct.op_params)))
        assert (tensor.name, tensor.view_offs) == (struct.name.decode(), struct.view_offs)
        assert tensor.op == call("ggml_op_name", c_char_p, struct.op).decode()
        assert tensor.nbytes == call("ggml_nbytes", c_size_t, address)
        assert (None if no_alloc else tensor.data.ctypes.data) == struct.data
        assert ours.used_mem == call("ggml_used_mem", c_size_t, theirs)
        return tensor, address

    for _ in range(20):
        ne = (rng.integers(1, 5, 4) * [kind.blck_size, 1, 1, 1]).tolist()
        tensor, address = both(ours.new_tensor(name, ne), "new_tensor_4d", kind.id, *ne)
        ne[1], offset = -(-ne[1] // 2), ne[1] // 2 * tensor.nb[1]
        nb = tensor.nb[1:]
        tensor, address = both(tensor.view(ne, nb, offset), "view_4d", address, *ne, *nb, offset)
        if not kind.is_quantized:
            tensor, address = both(tensor.transpose(), "transpose", address)
        axes = [0, *(rng.permutation(3) + 1).tolist()] if kind.is_quantized else rng.permutation(4).tolist()
        tensor, address = both(tensor.permute(*axes), "permute", address, *axes)
        if not call("ggml_is_contiguous", c_bool, address):
            tensor, address = both(tensor.cont(), "cont", address)
        count = int(np.prod(ne))
        tensor, address = both(tensor.reshape(count), "reshape_1d", address, count)

        assert ours.new_buffer(count).ctypes.data == call("ggml_new_buffer", c_void_p, theirs, count)
        graph = call("ggml_new_graph", c_void_p, theirs)
        call("ggml_build_forward_expand", None, graph, address)
        nodes = [call("ggml_graph_node", c_void_p, graph, i) for i in range(call("ggml_graph_n_nodes", c_int, graph))]
        listed = [(node.name.decode(), node.flags) for node in map(ggml_peers.Tensor.from_address, nodes)]
        assert [(node.name, node.flags) for node in ours.new_graph(tensor).nodes] == listed
    call("ggml_free", None, theirs)
