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
		{"ConvTranspose", lowerConvTranspose, "Any rank, with strides, pads, `auto_pad`, dilations, groups, `output_padding` and `output_shape`. The filters are constants."},
		{"Dropout", lowerDropout, "The identity. Training mode and use of the mask are refused."},
		{"Einsum", lowerEinsum, "Any equation. The factors are multiplied from the left."},
		{"GRU", recurrent(gruCell), recurrentNote},
		{"Gemm", lowerGemm, ""},
		{"GlobalAveragePool", globalPool(mean), ""},
		{"GlobalLpPool", lowerGlobalLpPool, ""},
		{"GlobalMaxPool", globalPool(folding("max")), ""},
		{"LSTM", recurrent(lstmCell), recurrentNote},
		{"LpPool", lowerLpPool, ""},
		{"MatMul", lowerMatMul, ""},
		{"MaxPool", lowerMaxPool, "Any rank, with strides, pads, `auto_pad`, dilations and `ceil_mode`. Use of the indices is refused."},
		{"RNN", recurrent(plainCell), recurrentNote},
		{"Resize", lowerResize, "Every mode, with `antialias`, `axes` and `keep_aspect_ratio_policy`. With `align_corners`, a scale must give a whole size."},
		{"Upsample", lowerUpsample, ""},
	}},
	{"Normalisation", "", []operator{
		{"GroupNormalization", lowerGroupNormalization, normalizationNote},
		{"InstanceNormalization", lowerInstanceNormalization, normalizationNote},
		{"LayerNormalization", lowerLayerNormalization, normalizationNote},
		{"LpNormalization", lowerLpNormalization, "The norm must stay clear of zero on the calibration samples."},
		{"LRN", lowerLRN, ""},
		{"MeanVarianceNormalization", lowerMeanVarianceNormalization, normalizationNote},
		{"RMSNormalization", lowerRMSNormalization, normalizationNote},
		{"SimplifiedLayerNormalization", lowerRMSNormalization, normalizationNote},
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
		{"Equal", comparison("equal", false), "Encrypted values must be whole numbers."},
		{"Greater", comparison("less", true), discontinuous},
		{"GreaterOrEqual", comparison("lessequal", true), discontinuous},
		{"If", lowerIf, "The condition depends only on weights and shapes. The other branch is not checked."},
		{"IsInf", lowerIsInf, finiteNote},
		{"IsNaN", lowerIsNaN, finiteNote},
		{"Less", comparison("less", false), discontinuous},
		{"LessOrEqual", comparison("lessequal", false), discontinuous},
		{"Not", lowerNot, ""},
		{"Or", lowerOr, ""},
		{"Where", lowerWhere, "With an encrypted condition, both branches must be finite everywhere."},
		{"Xor", lowerXor, ""},
	}},
	{"Reductions", "", []operator{
		{"ArgMax", argExtreme(1), ""},
		{"ArgMin", argExtreme(-1), ""},
		{"CumSum", lowerCumSum, ""},
		{"LogSoftmax", softmax(true), softmaxNote},
		{"ReduceL1", reduction(normL1), ""},
		{"ReduceL2", reduction(normL2), ""},
		{"ReduceLogSum", reduction(logSum), ""},
		{"ReduceMax", reduction(folding("max")), ""},
		{"ReduceMean", reduction(mean), ""},
		{"ReduceMin", reduction(folding("min")), ""},
		{"ReduceProd", reduction(folding("mul")), ""},
		{"ReduceSum", reduction(folding("add")), ""},
		{"ReduceSumSquare", reduction(sumSquare), ""},
		{"Softmax", softmax(false), softmaxNote},
	}},
	{"Shapes, constants and movement", "", []operator{
		{"Compress", lowerCompress, "The condition is a constant."},
		{"Concat", lowerConcat, ""},
		{"Constant", lowerConstant, "Sparse values, `value_string` and `value_strings` are refused."},
		{"ConstantOfShape", lowerConstantOfShape, ""},
		{"DepthToSpace", lowerDepthToSpace, ""},
		{"Expand", lowerExpand, ""},
		{"EyeLike", lowerEyeLike, ""},
		{"Flatten", lowerFlatten, ""},
		{"Gather", lowerGather, indicesNote},
		{"GatherElements", gathering(byElement), ""},
		{"GatherND", gathering(byTuple), ""},
		{"Identity", lowerIdentity, ""},
		{"NonZero", lowerNonZero, constantsNote},
		{"OneHot", lowerOneHot, constantsNote},
		{"Pad", lowerPad, "All four modes. Negative pads crop."},
		{"Range", lowerRange, ""},
		{"Reshape", lowerReshape, ""},
		{"ReverseSequence", lowerReverseSequence, ""},
		{"Scatter", scattering(byElement), scatterNote},
		{"ScatterElements", scattering(byElement), scatterNote},
		{"ScatterND", scattering(byTuple), scatterNote},
		{"Shape", lowerShape, batchNote},
		{"Size", lowerSize, batchNote},
		{"Slice", lowerSlice, ""},
		{"SpaceToDepth", lowerSpaceToDepth, ""},
		{"Split", lowerSplit, ""},
		{"Squeeze", lowerSqueeze, ""},
		{"Tile", lowerTile, ""},
		{"Transpose", lowerTranspose, ""},
		{"Trilu", lowerTrilu, ""},
		{"Unsqueeze", lowerUnsqueeze, ""},
	}},
	{"Quantisation", "", []operator{
		{"DequantizeLinear", lowerDequantizeLinear, "For a whole tensor, along an axis or in blocks. Constants are folded exactly."},
		{"QLinearConv", lowerQLinearConv, quantisedNote},
		{"QLinearMatMul", lowerQLinearMatMul, quantisedNote},
		{"QuantizeLinear", lowerQuantizeLinear, quantisedNote},
	}},
	{"Classical models (ai.onnx.ml)", mlDomain, []operator{
		{"ArrayFeatureExtractor", lowerArrayFeatureExtractor, indicesNote},
		{"Binarizer", lowerBinarizer, beforeTreesNote},
		{"FeatureVectorizer", lowerFeatureVectorizer, ""},
		{"Imputer", lowerImputer, "The identity, if it replaces NaN, which the client refuses to encrypt. Replacing a number is refused."},
		{"LinearClassifier", lowerLinearClassifier, "Integer or text labels and every `post_transform`. As in onnxruntime, two classes with one score z give [1-z, z] untransformed; PROBIT is refused there. SOFTMAX_ZERO leaves out the classes whose weights are all zero."},
		{"LinearRegressor", lowerLinearRegressor, "As in onnxruntime, a single target is transformed only by PROBIT."},
		{"Normalizer", lowerNormalizer, "L2 and MAX are undefined for a row whose norm is zero."},
		{"OneHotEncoder", lowerOneHotEncoder, "Integer categories; an unknown one gives zeros. " + beforeTreesNote},
		{"SVMClassifier", lowerSVMClassifier, svmNote + " The client counts the votes and couples the probabilities."},
		{"SVMRegressor", lowerSVMRegressor, svmNote + " `one_class` is a step function."},
		{"Scaler", lowerScaler, ""},
		{"TreeEnsemble", lowerTreeEnsemble, treesNote},
		{"TreeEnsembleClassifier", lowerTreeEnsembleClassifier, treesNote},
		{"TreeEnsembleRegressor", lowerTreeEnsembleRegressor, treesNote},
		{"ZipMap", lowerZipMap, "Gives a matrix of samples by classes, with the classes in ascending order."},
	}},
}

const (
	softmaxNote     = "Along one axis from opset 13. Before that, over all axes from the given one."
	indicesNote     = "The indices are constants, or the result of an ArgMax that picks from a list of integer or text labels."
	recurrentNote   = "Unrolled, in either direction or both. The activations are Sigmoid, Tanh or Relu. `input_forget` and sequences of unequal length are refused."
	finiteNote      = "False for an encrypted value."
	constantsNote   = "The first input is a constant."
	scatterNote     = "With any `reduction`. Each repeat of an index then costs as much as Add, Mul, Max or Min."
	quantisedNote   = "To integers of at most 16 bits. An encrypted value is saturated but not rounded: see [classical-models.md](classical-models.md)."
	beforeTreesNote = "Exact in front of trees, and elsewhere a step function."
	svmNote         = "All four kernels."
	treesNote       = "Exact comparisons, on features that each follow from one input element: see [classical-models.md](classical-models.md)."
	batchNote       = "The batch axis has size 1."
)

// operators is filled in init because the table holds If, which looks operators up.
var operators = map[[2]string]*operator{}

func init() {
	for _, s := range sections {
		for i, op := range s.operators {
			operators[[2]string{s.domain, op.name}] = &s.operators[i]
		}
	}
}

// findOperator returns nil for an operator that is not supported.
func findOperator(n *node) *operator { return operators[[2]string{n.domain, n.operator}] }

// DomainOf returns the domain in which an operator of this name is supported, or else the standard one.
func DomainOf(operator string) string {
	if operators[[2]string{mlDomain, operator}] != nil {
		return mlDomain
	}
	return ""
}
