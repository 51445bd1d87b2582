package onnx

//go:generate go test -run TestOperatorsPageIsCurrent -update

// lowerFunc spells a node in tensor operations and returns its first output.
type lowerFunc func(l *lowering) *value

type operator struct {
	name  string
	lower lowerFunc
	// note is the operator's entry in docs/operators.md.
	note string
}

// section is a group of operators of one domain, under one heading in docs/operators.md.
type section struct {
	title, domain string
	operators     []operator
}

const discontinuous = "A step function: a polynomial meets the tolerance only on data that stays clear of the steps."

var sections = []section{
	{"Layers", "", []operator{
		{"AveragePool", lowerAveragePool, "Any rank, with strides, pads, `auto_pad`, dilations, `ceil_mode` and `count_include_pad`. What `ceil_mode` adds beyond the pads is never counted."},
		{"BatchNormalization", lowerBatchNormalization, "Training mode is refused."},
		{"Conv", lowerConv, "Any rank, with strides, pads, `auto_pad`, dilations and groups."},
		{"Dropout", lowerDropout, "The identity. Training mode and use of the mask are refused."},
		{"Gemm", lowerGemm, ""},
		{"GlobalAveragePool", globalPool(mean), ""},
		{"GlobalMaxPool", globalPool(folding("max")), ""},
		{"MatMul", lowerMatMul, ""},
		{"MaxPool", lowerMaxPool, "Any rank, with strides, pads, `auto_pad`, dilations and `ceil_mode`. Use of the indices is refused."},
	}},
	{"Arithmetic", "", []operator{
		{"Add", arithmetic("add"), ""},
		{"Cast", lowerCast, "Refused if it would round an encrypted value to an integer, or narrow one to under 32 bits. Between float types, an encrypted value keeps its precision. Casts to text or to floats under 16 bits are refused."},
		{"CastLike", lowerCastLike, "As Cast."},
		{"Div", lowerDiv, "Integer division is for constants only."},
		{"Max", extreme("max"), ""},
		{"Mean", lowerMean, ""},
		{"Min", extreme("min"), ""},
		{"Mod", lowerMod, discontinuous},
		{"Mul", arithmetic("mul"), ""},
		{"Pow", arithmetic("pow"), ""},
		{"Sub", arithmetic("sub"), ""},
		{"Sum", variadic("add"), ""},
	}},
	{"Functions of one variable", "", []operator{
		{"Abs", unary("abs"), ""},
		{"Acos", unary("acos"), ""},
		{"Acosh", unary("acosh"), ""},
		{"Asin", unary("asin"), ""},
		{"Asinh", unary("asinh"), ""},
		{"Atan", unary("atan"), ""},
		{"Atanh", unary("atanh"), ""},
		{"Ceil", unary("ceil"), discontinuous},
		{"Celu", activation(celu), ""},
		{"Clip", lowerClip, "A bound may be infinite or omitted."},
		{"Cos", unary("cos"), ""},
		{"Cosh", unary("cosh"), ""},
		{"Elu", activation(elu), ""},
		{"Erf", unary("erf"), ""},
		{"Exp", unary("exp"), ""},
		{"Floor", unary("floor"), discontinuous},
		{"Gelu", activation(gelu), ""},
		{"HardSigmoid", activation(hardSigmoid), ""},
		{"HardSwish", activation(hardSwish), ""},
		{"LeakyRelu", activation(leakyRelu), ""},
		{"Log", unary("log"), ""},
		{"Mish", activation(mish), ""},
		{"Neg", unary("neg"), ""},
		{"PRelu", activation(prelu), ""},
		{"Reciprocal", unary("reciprocal"), ""},
		{"Relu", unary("relu"), ""},
		{"Round", unary("round"), discontinuous},
		{"Selu", activation(selu), ""},
		{"Shrink", activation(shrink), discontinuous},
		{"Sigmoid", unary("sigmoid"), ""},
		{"Sign", unary("sign"), discontinuous},
		{"Sin", unary("sin"), ""},
		{"Sinh", unary("sinh"), ""},
		{"Softplus", unary("softplus"), ""},
		{"Softsign", activation(softsign), ""},
		{"Sqrt", unary("sqrt"), ""},
		{"Swish", activation(swish), ""},
		{"Tan", unary("tan"), ""},
		{"Tanh", unary("tanh"), ""},
		{"ThresholdedRelu", activation(thresholdedRelu), discontinuous},
	}},
	{"Comparison and logic", "", []operator{
		{"And", arithmetic("mul"), ""},
		{"Equal", comparison("equal", 0, 1), discontinuous},
		{"Greater", comparison("less", 1, 0), discontinuous},
		{"GreaterOrEqual", comparison("lessequal", 1, 0), discontinuous},
		{"Less", comparison("less", 0, 1), discontinuous},
		{"LessOrEqual", comparison("lessequal", 0, 1), discontinuous},
		{"Not", lowerNot, ""},
		{"Or", lowerOr, ""},
		{"Where", lowerWhere, "With an encrypted condition, both branches must be finite everywhere."},
		{"Xor", lowerXor, ""},
	}},
	{"Reductions", "", []operator{
		{"ArgMax", argExtreme(1), ""},
		{"ArgMin", argExtreme(-1), ""},
		{"LogSoftmax", softmax(true), softmaxNote},
		{"ReduceL1", reduction(normL1), ""},
		{"ReduceL2", reduction(normL2), ""},
		{"ReduceMax", reduction(folding("max")), ""},
		{"ReduceMean", reduction(mean), ""},
		{"ReduceMin", reduction(folding("min")), ""},
		{"ReduceProd", reduction(folding("mul")), ""},
		{"ReduceSum", reduction(folding("add")), ""},
		{"ReduceSumSquare", reduction(sumSquare), ""},
		{"Softmax", softmax(false), softmaxNote},
	}},
	{"Shapes, constants and movement", "", []operator{
		{"Concat", lowerConcat, ""},
		{"Constant", lowerConstant, "Sparse values, `value_string` and `value_strings` are refused."},
		{"ConstantOfShape", lowerConstantOfShape, ""},
		{"DepthToSpace", lowerDepthToSpace, ""},
		{"Expand", lowerExpand, ""},
		{"Flatten", lowerFlatten, ""},
		{"Gather", lowerGather, indicesNote},
		{"Identity", lowerIdentity, ""},
		{"Pad", lowerPad, "All four modes. Negative pads crop."},
		{"Range", lowerRange, ""},
		{"Reshape", lowerReshape, ""},
		{"Shape", lowerShape, batchNote},
		{"Size", lowerSize, batchNote},
		{"Slice", lowerSlice, ""},
		{"SpaceToDepth", lowerSpaceToDepth, ""},
		{"Split", lowerSplit, ""},
		{"Squeeze", lowerSqueeze, ""},
		{"Tile", lowerTile, ""},
		{"Transpose", lowerTranspose, ""},
		{"Unsqueeze", lowerUnsqueeze, ""},
	}},
	{"Classical models (ai.onnx.ml)", mlDomain, []operator{
		{"ArrayFeatureExtractor", lowerArrayFeatureExtractor, indicesNote},
		{"LinearClassifier", lowerLinearClassifier, "Integer or text labels and every `post_transform`. As in onnxruntime, two classes with one score z give [1-z, z] untransformed; PROBIT is refused there. SOFTMAX_ZERO leaves out the classes whose weights are all zero."},
		{"LinearRegressor", lowerLinearRegressor, "As in onnxruntime, a single target is transformed only by PROBIT."},
		{"Normalizer", lowerNormalizer, "L2 and MAX are undefined for a row whose norm is zero."},
		{"Scaler", lowerScaler, ""},
		{"ZipMap", lowerZipMap, "Gives a matrix of samples by classes, with the classes in ascending order."},
	}},
}

const (
	softmaxNote = "Along one axis from opset 13. Before that, over all axes from the given one."
	indicesNote = "The indices are constants, or the result of an ArgMax that picks from a list of integer or text labels."
	batchNote   = "The batch axis has size 1."
)

var operators = func() map[[2]string]*operator {
	byName := map[[2]string]*operator{}
	for _, s := range sections {
		for i, op := range s.operators {
			byName[[2]string{s.domain, op.name}] = &s.operators[i]
		}
	}
	return byName
}()

// findOperator returns nil for an operator that is not supported.
func findOperator(n *node) *operator { return operators[[2]string{n.domain, n.operator}] }
