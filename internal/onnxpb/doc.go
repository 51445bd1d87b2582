// Package onnxpb holds the messages of the ONNX file format.
//
// onnx.pb.go is generated from the onnx.proto of ONNX 1.21.0, which the ONNX Project Contributors
// publish under the Apache License 2.0 (see LICENSE in this folder). To regenerate it, install
// protoc and run
//
//	./generate.sh PATH/TO/onnx.proto
//
// Python's onnx package ships that file. The script renames the proto package to hecc.onnx, because
// a program that links two packages which both register onnx.ModelProto panics as it starts.
package onnxpb
