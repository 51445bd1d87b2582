#!/bin/sh
# Regenerates onnx.pb.go from the onnx.proto named by the first argument.
set -eu
source=$(realpath "${1:?usage: generate.sh PATH/TO/onnx.proto}")
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

go build -o "$work/protoc-gen-go" google.golang.org/protobuf/cmd/protoc-gen-go
mkdir "$work/hecc"
{
	echo '// SPDX-License-Identifier: Apache-2.0'
	echo '// From onnx.proto, copyright ONNX Project Contributors, with its package renamed and its comments removed.'
	echo
	sed -e 's|//.*||' -e 's|^package onnx;|package hecc.onnx;|' "$source"
} >"$work/hecc/onnx.proto"
protoc --plugin="$work/protoc-gen-go" --proto_path="$work" --go_out="$work" --go_opt=paths=source_relative \
	--go_opt=Mhecc/onnx.proto=github.com/hecc/hecc/internal/onnxpb hecc/onnx.proto
cp "$work/hecc/onnx.pb.go" .
