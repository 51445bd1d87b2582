"""Writes the fixtures in this folder with NumPy and ONNX. Run it from here."""
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def save(name: str, array: np.ndarray, version: tuple[int, int] = (1, 0)) -> None:
    with open(f"{name}.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)


def save_tensor(name: str, message: onnx.TensorProto | onnx.SequenceProto) -> None:
    Path(f"{name}.pb").write_bytes(message.SerializeToString())


def main() -> None:
    # Two samples of shape [2, 3]. The tests know these three arrays.
    unsigned = np.arange(12).reshape(2, 2, 3)
    signed = unsigned - 5
    real = signed / 4

    for kind in ("u1", "u2", "u4", "u8"):
        save(f"unsigned_{kind}", unsigned.astype(kind))
    for kind in ("i1", "i2", "i4", "i8"):
        save(f"signed_{kind}", signed.astype(kind))
    for kind in ("f2", "f4", "f8", "c8"):
        save(f"real_{kind}", real.astype(kind))
    save("signed_big_endian", signed.astype(">i2"))
    save("real_big_endian", real.astype(">f8"))
    save("real_fortran", np.asfortranarray(real))
    save("real_version2", real, (2, 0))
    save("real_version3", real, (3, 0))
    save("bool", np.array([True, False, True]))
    save("objects", np.array([1, "a"], dtype=object))
    save("records", np.zeros(2, dtype=[("a", "f4"), ("b", "f4")]))
    save("labels", np.array(["été", "", "no"]))
    np.savez("real_unnamed.npz", real)
    np.savez("named.npz", **{"/a/b:0": signed, "x": real, "spare": unsigned})
    np.savez_compressed("named_deflated.npz", **{"x": real, "/a/b:0": signed})

    for kind, values, types in (
        ("unsigned", unsigned, ("UINT8", "UINT32", "UINT64")),
        ("signed", signed, ("INT8", "INT32", "INT64")),
        ("real", real, ("FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE")),
    ):
        for name in types:
            code = getattr(TensorProto, name)
            array = values.astype(helper.tensor_dtype_to_np_dtype(code))
            save_tensor(f"{kind}_{name.lower()}_raw", numpy_helper.from_array(array, "x"))
            save_tensor(f"{kind}_{name.lower()}", helper.make_tensor("x", code, values.shape, values.flatten().tolist()))


if __name__ == "__main__":
    main()
