package onnx

var classicalSection = section{"Classical models (ai.onnx.ml)", mlDomain, []operator{
	{"ArrayFeatureExtractor", lowerArrayFeatureExtractor, moves, indicesNote},
	{"Binarizer", lowerBinarizer, series, beforeTreesNote},
	{"FeatureVectorizer", lowerFeatureVectorizer, linear, ""},
	{"Imputer", lowerImputer, free, "The identity, if it replaces NaN, which the client refuses to encrypt. Replacing a number is refused."},
	{"LinearClassifier", lowerLinearClassifier, "1, and its post_transform", "Integer or text labels and every `post_transform`. As in onnxruntime, two classes with one score z give [1-z, z] untransformed; PROBIT is refused there. SOFTMAX_ZERO leaves out the classes whose weights are all zero."},
	{"LinearRegressor", lowerLinearRegressor, "1, and its post_transform", "As in onnxruntime, a single target is transformed only by PROBIT."},
	{"Normalizer", lowerNormalizer, "2 P + 1", "L2 and MAX are undefined for a row whose norm is zero."},
	{"OneHotEncoder", lowerOneHotEncoder, "2 P", "Integer categories; an unknown one gives zeros. " + beforeTreesNote},
	{"SVMClassifier", lowerSVMClassifier, "1 if linear, else P + 1", svmNote + " The client counts the votes and couples the probabilities."},
	{"SVMRegressor", lowerSVMRegressor, "1 if linear, else P + 1", svmNote + " `one_class` is a step function."},
	{"Scaler", lowerScaler, linear, ""},
	{"TreeEnsemble", lowerTreeEnsemble, treeLevels, treesNote},
	{"TreeEnsembleClassifier", lowerTreeEnsembleClassifier, treeLevels, treesNote},
	{"TreeEnsembleRegressor", lowerTreeEnsembleRegressor, treeLevels, treesNote},
	{"ZipMap", lowerZipMap, moves, "Gives a matrix of samples by classes, with the classes in ascending order."},
}}

// The notes of the operators that serve tables.
const (
	indicesNote     = "The indices are constants, or the result of an ArgMax that picks from a list of integer or text labels."
	finiteNote      = "False for an encrypted value."
	oneHotNote      = "The indices are constants."
	beforeTreesNote = "Exact in front of trees, and elsewhere a step function."
	svmNote         = "All four kernels."
	treesNote       = "Exact comparisons, on features that each follow from one input element: see [classical-models.md](classical-models.md)."
	missingNote     = finiteNote
	topLevels       = assistedOnly
	topNote         = "`k` is a constant."
	equalNote       = "Encrypted values must be whole numbers."
	constantNote    = "Sparse values, `value_string` and `value_strings` are refused."
)
