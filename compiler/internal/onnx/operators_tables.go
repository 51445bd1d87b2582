package onnx

var classicalSection = section{"Classical models (ai.onnx.ml)", mlDomain, []operator{
	{"ArrayFeatureExtractor", lowerArrayFeatureExtractor, moves, indicesNote},
	{"Binarizer", lowerBinarizer, series, beforeTreesNote},
	{"CategoryMapper", lowerCategoryMapper, linear, codedNote},
	{"FeatureVectorizer", lowerFeatureVectorizer, linear, ""},
	{"Imputer", lowerImputer, linear, "Replaces NaN or a number in the inputs: see [tables.md](tables.md)."},
	{"LabelEncoder", lowerLabelEncoder, linear, codedNote},
	{"LinearClassifier", classifier(lowerLinearClassifier, "classlabels_ints"), "1, and its post_transform", "Integer or text labels and every `post_transform`. As in onnxruntime, two classes with one score z give [1-z, z] untransformed; PROBIT is refused there. SOFTMAX_ZERO leaves out the classes whose weights are all zero."},
	{"LinearRegressor", lowerLinearRegressor, "1, and its post_transform", "As in onnxruntime, a single target is transformed only by PROBIT."},
	{"Normalizer", lowerNormalizer, "2 P + 1", "L2 and MAX are undefined for a row whose norm is zero."},
	{"OneHotEncoder", lowerOneHotEncoder, linear, codedNote},
	{"SVMClassifier", lowerSVMClassifier, "1 if linear, else P + 1", svmNote + " The client counts the votes and couples the probabilities."},
	{"SVMRegressor", lowerSVMRegressor, "1 if linear, else P + 1", svmNote + " `one_class` is a step function."},
	{"Scaler", lowerScaler, linear, ""},
	{"TreeEnsemble", lowerTreeEnsemble, treeLevels, treesNote},
	{"TreeEnsembleClassifier", classifier(lowerTreeEnsembleClassifier, "classlabels_int64s"), treeLevels, treesNote},
	{"TreeEnsembleRegressor", lowerTreeEnsembleRegressor, treeLevels, treesNote},
	{"ZipMap", lowerZipMap, moves, "Gives a matrix of samples by classes, with the classes in ascending order."},
}}

// The notes of the operators that serve tables.
const (
	indicesNote     = "The indices are constants, [the client's codes](tables.md), or [whole numbers that the server computes](integers.md)."
	codedNote       = "Exact, on a column, a tree's leaf or a label: see [tables.md](tables.md)."
	finiteNote      = "False for an encrypted value."
	beforeTreesNote = "Exact on up to 256 columns of the inputs, and elsewhere a step function."
	svmNote         = "All four kernels."
	treesNote       = "Exact comparisons, on features that each follow from one input element: see [tables.md](tables.md#tree-ensembles)."
	missingNote     = "True for a missing input: see [tables.md](tables.md)."
	topNote         = "`k` is a constant."
	equalNote       = "Exact for a column against constants, text included. Other encrypted values must be whole numbers."
	constantNote    = "Sparse values are refused."
)
