package onnx

//go:generate go test -run TestOperatorsPageIsCurrent -update

// lowerFunc spells a node in tensor operations and returns its first output.
type lowerFunc func(l *lowering) *value

type operator struct {
	name  string
	lower lowerFunc
	// levels and note are the operator's entries in docs/use/operators.md.
	levels, note string
}

// section is a group of operators of one domain, under one heading in docs/use/operators.md.
type section struct {
	title, domain string
	operators     []operator
}

// The common costs in levels. The page explains them.
const (
	free          = "0"
	moves         = "0 or 1"
	linear        = "1, linear"
	bilinear      = "1, linear if one factor is constant"
	series        = "P"
	digits        = "A bootstrap for each 4 bits"
	ranking       = "0 on the client, else S for each round"
	softmaxLevels = "0 on the client, else 2 P + 4 or more"
	treeLevels    = "9 to 16, exact"
	loopLevels    = "Those of the body, for each step that needs the one before"
)

const discontinuous = "Exact on whole numbers, and right outside a margin on others."

var sections = []section{
	{"Layers", "", []operator{
		{"Attention", lowerAttention, "2 P + 10 or more", attentionNote},
		{"AveragePool", lowerAveragePool, linear, "Any rank, with strides, pads, `auto_pad`, dilations, `ceil_mode` and `count_include_pad`. What `ceil_mode` adds beyond the pads is never counted."},
		{"BatchNormalization", lowerBatchNormalization, linear, "Training mode is refused."},
		{"Col2Im", lowerCol2Im, linear, ""},
		{"Conv", lowerConv, bilinear, "Any rank, with strides, pads, `auto_pad`, dilations and groups."},
		{"ConvTranspose", lowerConvTranspose, linear, "Any rank, with strides, pads, `auto_pad`, dilations, groups, `output_padding` and `output_shape`. The filters are constants."},
		{"DFT", lowerDFT, linear, "A one-sided inverse is refused."},
		{"Dropout", lowerDropout, free, "The identity. Training mode and use of the mask are refused."},
		{"Einsum", lowerEinsum, "1, and 1 for each further encrypted factor", "Any equation. The factors are multiplied from the left."},
		{"GRU", recurrent(gruCell), "2 P + 2 a step", recurrentNote},
		{"Gemm", lowerGemm, bilinear, ""},
		{"GlobalAveragePool", globalPool(mean), linear, ""},
		{"GlobalLpPool", lowerGlobalLpPool, "2 P", ""},
		{"GlobalMaxPool", globalPool(folding("max")), "⌈log₂ n⌉ P", ""},
		{"GridSample", lowerGridSample, linear, "The grid is a constant. Cubic mode is refused."},
		{"LSTM", recurrent(lstmCell), "2 P + 2 a step", recurrentNote},
		{"LpPool", lowerLpPool, "2 P", ""},
		{"MatMul", lowerMatMul, bilinear, ""},
		{"MaxPool", lowerMaxPool, "⌈log₂ n⌉ P", "Any rank, with strides, pads, `auto_pad`, dilations and `ceil_mode`. Use of the indices is refused."},
		{"RNN", recurrent(plainCell), "P a step", recurrentNote},
		{"Resize", lowerResize, linear, "Every mode, with `antialias`, `axes` and `keep_aspect_ratio_policy`. With `align_corners`, a scale must give a whole size."},
		{"RotaryEmbedding", lowerRotaryEmbedding, "1, linear if the angles are constant", "With 3 or 4 axes, interleaved or in halves, on all or part of a head. `position_ids` are as the indices of Gather."},
		{"Upsample", lowerUpsample, linear, ""},
	}},
	{"Normalisation", "", []operator{
		{"GroupNormalization", lowerGroupNormalization, "P + 3 or more", normalizationNote},
		{"InstanceNormalization", lowerInstanceNormalization, "P + 3 or more", normalizationNote},
		{"LayerNormalization", lowerLayerNormalization, "P + 3 or more", normalizationNote},
		{"LpNormalization", lowerLpNormalization, "2 P + 1", "The norm must stay clear of zero on the calibration samples."},
		{"LRN", lowerLRN, "P + 2", ""},
		{"MeanVarianceNormalization", lowerMeanVarianceNormalization, "P + 3 or more", normalizationNote},
		{"RMSNormalization", lowerRMSNormalization, "P + 3 or more", normalizationNote},
		{"SimplifiedLayerNormalization", lowerRMSNormalization, "P + 3 or more", normalizationNote},
	}},
	{"Arithmetic", "", []operator{
		{"Add", arithmetic("add"), linear, ""},
		{"Cast", lowerCast, free, "To an integer it truncates, and wraps around in a narrower type. Dropping the sign of 64 bits is refused. A cast to bool is an Equal. Between float types, an encrypted value keeps its precision. Casts to text or to floats under 16 bits are refused."},
		{"CastLike", lowerCastLike, free, "As Cast."},
		{"Div", lowerDiv, "1 by a constant, else P + 1", "Integer division is exact. By an encrypted number it takes a comparison for each bit."},
		{"Max", extreme("max"), "P for each input after the first", ""},
		{"Mean", lowerMean, linear, ""},
		{"Min", extreme("min"), "P for each input after the first", ""},
		{"Mod", lowerMod, "P or S", discontinuous},
		{"Mul", arithmetic("mul"), bilinear, ""},
		{"Pow", arithmetic("pow"), "1 for a square, else P", ""},
		{"Sub", arithmetic("sub"), linear, ""},
		{"Sum", variadic("add"), linear, ""},
	}},
	{"Functions of one variable", "", []operator{
		{"Abs", unary("abs"), series, ""},
		{"Acos", unary("acos"), series, ""},
		{"Acosh", unary("acosh"), series, ""},
		{"Asin", unary("asin"), series, ""},
		{"Asinh", unary("asinh"), series, ""},
		{"Atan", unary("atan"), series, ""},
		{"Atanh", unary("atanh"), series, ""},
		{"Ceil", unary("ceil"), "P or S", discontinuous},
		{"Celu", activation(celu), series, ""},
		{"Clip", lowerClip, series, "A bound may be infinite or omitted."},
		{"Cos", unary("cos"), series, ""},
		{"Cosh", unary("cosh"), series, ""},
		{"Elu", activation(elu), series, ""},
		{"Erf", unary("erf"), series, ""},
		{"Exp", unary("exp"), series, ""},
		{"Floor", unary("floor"), "P or S", discontinuous},
		{"Gelu", activation(gelu), series, ""},
		{"HardSigmoid", activation(hardSigmoid), series, ""},
		{"HardSwish", activation(hardSwish), series, ""},
		{"LeakyRelu", activation(leakyRelu), series, ""},
		{"Log", unary("log"), series, ""},
		{"Mish", activation(mish), series, ""},
		{"Neg", unary("neg"), linear, ""},
		{"PRelu", activation(prelu), series, ""},
		{"Reciprocal", unary("reciprocal"), series, ""},
		{"Relu", unary("relu"), series, ""},
		{"Round", unary("round"), "P or S", discontinuous},
		{"Selu", activation(selu), series, ""},
		{"Shrink", activation(shrink), "P or S", discontinuous},
		{"Sigmoid", unary("sigmoid"), series, ""},
		{"Sign", unary("sign"), "P or S", discontinuous},
		{"Sin", unary("sin"), series, ""},
		{"Sinh", unary("sinh"), series, ""},
		{"Softplus", unary("softplus"), series, ""},
		{"Softsign", activation(softsign), series, ""},
		{"Sqrt", unary("sqrt"), series, ""},
		{"Swish", activation(swish), series, ""},
		{"Tan", unary("tan"), series, ""},
		{"Tanh", unary("tanh"), series, ""},
		{"ThresholdedRelu", activation(thresholdedRelu), "P or S", discontinuous},
	}},
	{"Comparison and logic", "", []operator{
		{"And", arithmetic("mul"), bilinear, ""},
		{"Equal", comparison("equal", false), "P or S", equalNote},
		{"Greater", comparison("less", true), "P or S", discontinuous},
		{"GreaterOrEqual", comparison("lessequal", true), "P or S", discontinuous},
		{"IsInf", lowerIsInf, free, finiteNote},
		{"IsNaN", lowerIsNaN, free, missingNote},
		{"Less", comparison("less", false), "P or S", discontinuous},
		{"LessOrEqual", comparison("lessequal", false), "P or S", discontinuous},
		{"Not", lowerNot, linear, ""},
		{"Or", lowerOr, bilinear, ""},
		{"Where", lowerWhere, "1, linear if the condition is constant", "With an encrypted condition, both branches must be finite everywhere."},
		{"Xor", lowerXor, "1", ""},
	}},
	{"Bits", "", []operator{
		{"BitShift", lowerBitShift, digits, ""},
		{"BitwiseAnd", bitwise("bitand", 0, 1), digits, ""},
		{"BitwiseNot", lowerBitwiseNot, linear, "Not for uint64."},
		{"BitwiseOr", bitwise("bitor", 1, -1), digits, ""},
		{"BitwiseXor", bitwise("bitxor", 1, -2), digits, ""},
	}},
	{"Reductions", "", []operator{
		{"ArgMax", argExtreme(1), ranking, ""},
		{"ArgMin", argExtreme(-1), ranking, ""},
		{"CumSum", lowerCumSum, linear, ""},
		{"LogSoftmax", softmax(true), softmaxLevels, softmaxNote},
		{"ReduceL1", reduction(normL1), series, ""},
		{"ReduceL2", reduction(normL2), "P + 1", ""},
		{"ReduceLogSum", reduction(logSum), series, ""},
		{"ReduceLogSumExp", reduction(logSumExp), "2 P or more", ""},
		{"ReduceMax", reduction(folding("max")), "⌈log₂ n⌉ P", ""},
		{"ReduceMean", reduction(mean), linear, ""},
		{"ReduceMin", reduction(folding("min")), "⌈log₂ n⌉ P", ""},
		{"ReduceProd", reduction(folding("mul")), "⌈log₂ n⌉", ""},
		{"ReduceSum", reduction(folding("add")), linear, ""},
		{"ReduceSumSquare", reduction(sumSquare), "1", ""},
		{"Softmax", softmax(false), softmaxLevels, softmaxNote},
		{"TopK", lowerTopK, ranking, topNote},
	}},
	{"Shapes, constants and movement", "", []operator{
		{"Compress", lowerCompress, moves, "The condition is a constant."},
		{"Concat", lowerConcat, linear, ""},
		{"Constant", lowerConstant, free, constantNote},
		{"ConstantOfShape", lowerConstantOfShape, free, ""},
		{"DepthToSpace", lowerDepthToSpace, moves, ""},
		{"Expand", lowerExpand, moves, ""},
		{"EyeLike", lowerEyeLike, free, ""},
		{"Flatten", lowerFlatten, free, ""},
		{"Gather", lowerGather, moves, indicesNote},
		{"GatherElements", gathering(byElement, lookUpElements), moves, ""},
		{"GatherND", gathering(byTuple, lookUpTuples), moves, ""},
		{"Identity", lowerIdentity, free, ""},
		{"NonZero", lowerNonZero, free, constantsNote},
		{"OneHot", lowerOneHot, moves, indicesNote},
		{"Pad", lowerPad, linear, "All four modes. Negative pads crop."},
		{"Range", lowerRange, free, ""},
		{"Reshape", lowerReshape, free, ""},
		{"ReverseSequence", lowerReverseSequence, moves, ""},
		{"Scatter", scattering(byElement), linear, scatterNote},
		{"ScatterElements", scattering(byElement), linear, scatterNote},
		{"ScatterND", scattering(byTuple), linear, scatterNote},
		{"Shape", lowerShape, free, batchNote},
		{"Size", lowerSize, free, batchNote},
		{"Slice", lowerSlice, moves, ""},
		{"SpaceToDepth", lowerSpaceToDepth, moves, ""},
		{"Split", lowerSplit, moves, ""},
		{"Squeeze", lowerSqueeze, free, ""},
		{"Tile", lowerTile, moves, ""},
		{"Transpose", lowerTranspose, moves, ""},
		{"Trilu", lowerTrilu, linear, ""},
		{"Unsqueeze", lowerUnsqueeze, free, ""},
	}},
	{"Branches, loops and sequences", "", []operator{
		{"ConcatFromSequence", lowerConcatFromSequence, linear, ""},
		{"If", lowerIf, "Those of the branch, or of both and a Where", "If the condition is known at compile time, the other branch is not checked. If not, both are computed, and their results must agree in shape."},
		{"Loop", lowerLoop, loopLevels, "[Unrolled](#loops). The count and the condition are known at compile time."},
		{"Scan", lowerScan, loopLevels, "[Unrolled](#loops), along any axes and in either direction. The form of opset 8 is refused."},
		{"SequenceAt", lowerSequenceAt, free, sequenceNote},
		{"SequenceConstruct", lowerSequenceConstruct, free, sequenceNote},
		{"SequenceEmpty", lowerSequenceEmpty, free, sequenceNote},
		{"SequenceErase", lowerSequenceErase, free, sequenceNote},
		{"SequenceInsert", lowerSequenceInsert, free, sequenceNote},
		{"SequenceLength", lowerSequenceLength, free, sequenceNote},
		{"SplitToSequence", lowerSplitToSequence, moves, ""},
	}},
	{"Quantisation", "", []operator{
		{"ConvInteger", lowerConvInteger, bilinear, ""},
		{"DequantizeLinear", lowerDequantizeLinear, linear, "For a whole tensor, along an axis or in blocks. Constants are folded exactly."},
		{"DynamicQuantizeLinear", lowerDynamicQuantizeLinear, "0, as it is dropped", "The scale is that of one sample: see [quantised-models.md](quantised-models.md#dynamic-quantisation)."},
		{"MatMulInteger", lowerMatMulInteger, bilinear, ""},
		{"QLinearConv", lowerQLinearConv, series, quantisedNote},
		{"QLinearMatMul", lowerQLinearMatMul, series, quantisedNote},
		{"QuantizeLinear", lowerQuantizeLinear, series, quantisedNote},
	}},
	classicalSection,
}

const (
	softmaxNote   = "Along one axis from opset 13. Before that, over all axes from the given one."
	attentionNote = "With 3 or 4 axes, grouped keys, `is_causal`, `scale`, `softcap`, past keys and values, and every output. An encrypted mask takes about 4 levels more. `nonpad_kv_seqlen` is refused, and so are masked scores as an output."
	recurrentNote = "Unrolled, in either direction or both. The activations are Sigmoid, Tanh or Relu. `input_forget` and sequences of unequal length are refused."
	constantsNote = "The first input is a constant."
	scatterNote   = "With any `reduction`. Each repeat of an index then costs as much as Add, Mul, Max or Min."
	quantisedNote = "To integers of at most 16 bits. An encrypted value is saturated but not rounded: see [quantised-models.md](quantised-models.md)."
	sequenceNote  = "Positions are constants. A sequence is no input or output of the model."
	batchNote     = "The batch axis has size 1."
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
