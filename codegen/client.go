package codegen

import (
	"fmt"

	"github.com/dave/jennifer/jen"

	"github.com/hecc/hecc/runtime/samples"
)

func (g *generator) client() (*jen.File, error) {
	f := g.newFile("client", "Package client encrypts inputs and decrypts outputs for "+g.model+".\nIt holds no weight.")
	inputs := g.inputType(f)
	outputs := g.outputType(f)
	declare(f, "ErrOutOfRange is matched, through errors.Is, by the error of Encrypt for an input far from the\n"+
		"calibration samples, and by that of Decrypt for a result that overflowed.").
		Var().Id("ErrOutOfRange").Op("=").Add(g.rt("ErrOutOfRange"))

	secret := func() jen.Code { return jen.Id("secret").Add(pointer("SecretKey")) }
	g.alias(f, "SecretKey", "encrypts and decrypts. It must never reach the server.")
	declare(f, "NewSecretKey makes a random key.").
		Func().Id("NewSecretKey").Params().Params(pointer("SecretKey"), jen.Error()).
		Block(g.loadProgram(jen.Nil()), jen.Return(onProgram("NewSecretKey")))
	declare(f, "ReadSecretKey reads a key that its Save or WriteTo method wrote.").
		Func().Id("ReadSecretKey").Params(jen.Id("r").Qual("io", "Reader")).Params(pointer("SecretKey"), jen.Error()).
		Block(g.loadProgram(jen.Nil()), jen.Return(onProgram("ReadSecretKey", "r")))
	declare(f, "WriteKeys makes the evaluation keys, which the server needs and which cannot decrypt.").
		Func().Id("WriteKeys").Params(contextParam(), jen.Id("w").Qual("io", "Writer"), secret()).Error().
		Block(g.loadProgram(), jen.Return(onProgram("WriteKeys", "ctx", "w", "secret")))

	g.alias(f, "Message", "is the ciphertexts of one sample: a request or a response.")
	convert, sample := g.sampleOf(inputs, onProgram("Spec"), returnOnError(jen.Nil()))
	declare(f, "Encrypt makes the request for one sample.").
		Func().Id("Encrypt").Params(secret(), jen.Id("in").Id("Input")).Params(pointer("Message"), jen.Error()).
		Block(
			g.loadProgram(jen.Nil()),
			convert,
			jen.Return(jen.Id("program").Dot("Encrypt").Call(jen.Id("secret"), sample)),
		)
	declare(f, "Decrypt reads the server's response.").
		Func().Id("Decrypt").Params(secret(), jen.Id("response").Add(pointer("Message"))).Params(jen.Id("Output"), jen.Error()).
		Block(
			g.loadProgram(jen.Id("Output").Values()),
			jen.List(jen.Id("out"), jen.Err()).Op(":=").Add(onProgram("Decrypt", "secret", "response")),
			returnOnError(jen.Id("Output").Values()),
			jen.Return(jen.Id("Output").Add(onLines(outputs...)), jen.Nil()),
		)
	g.batches(f, inputs, outputs)
	g.messageStreams(f)
	g.textConversion(f, inputs, g.rt("Input"))
	g.conversions(f)
	return f, nil
}

// inputType declares Input, and returns the elements of each tensor in a variable named in.
func (g *generator) inputType(f *jen.File) (elements []jen.Code) {
	inputs := g.inputs
	names := make([]string, len(inputs))
	for i, input := range inputs {
		names[i] = input.Name
	}
	var fields []jen.Code
	for i, name := range fieldNames(names, "Input") {
		field := tensorField(name, "input", inputs[i], inputRemark(inputs[i]))
		value, isScalar := jen.Id("in").Dot(name), len(inputs[i].Shape) == 0
		if isText(inputs[i]) {
			if field.String(); !isScalar {
				value.Op("...")
			}
			value = jen.Id("places").Call(jen.Lit(i), jen.Lit(name), value)
		} else if field.Float64(); isScalar {
			value = jen.Values(value)
		}
		fields, elements = append(fields, field), append(elements, value)
	}
	declare(f, "Input is one sample. The elements of a tensor are in row-major order.").Type().Id("Input").Struct(fields...)
	return elements
}

// outputType declares Output, and returns its fields' values, taken from a variable named out.
func (g *generator) outputType(f *jen.File) (values []jen.Code) {
	outputs := g.outputs
	names := make([]string, len(outputs))
	for i, output := range outputs {
		names[i] = output.Name
	}
	var fields []jen.Code
	for i, name := range fieldNames(names, "Output") {
		field := tensorField(name, "output", outputs[i], outputRemark(outputs[i]))
		value := jen.Id("out").Index(jen.Lit(i))
		switch {
		case isLabels(outputs[i]):
			field.String()
			value = jen.Id("labels").Call(value, stringSlice(outputs[i].Names))
		case isIntegers(outputs[i]):
			field.Int64()
			value = jen.Id("integers").Call(value)
		default:
			field.Float64()
		}
		if len(outputs[i].Shape) == 0 {
			value.Index(jen.Lit(0))
		}
		fields, values = append(fields, field), append(values, jen.Id(name).Op(":").Add(value))
	}
	declare(f, "Output is the model's answer for one sample. The elements of a tensor are in row-major order.").
		Type().Id("Output").Struct(fields...)
	return values
}

func isLabels(o samples.Tensor) bool { return len(o.Names) > 0 }

func isIntegers(o samples.Tensor) bool { return o.Integer && !isLabels(o) }

// tensorField returns a field of a struct, up to the type of its elements.
func tensorField(field, role string, t samples.Tensor, remark string) *jen.Statement {
	comment := fmt.Sprintf("%s is the %s %s", field, role, commentText(t.Name))
	if len(t.Shape) == 0 {
		return doc(comment + ", a scalar." + remark).Id(field)
	}
	return doc(fmt.Sprintf("%s, of shape %v.%s", comment, t.Shape, remark)).Id(field).Index()
}

func stringSlice(texts []string) jen.Code {
	return jen.Index().String().ValuesFunc(func(items *jen.Group) {
		for _, text := range texts {
			items.Lit(text)
		}
	})
}

// conversions declares the functions that outputType's values call.
func (g *generator) conversions(f *jen.File) {
	var labels, integers bool
	for _, output := range g.outputs {
		labels, integers = labels || isLabels(output), integers || isIntegers(output)
	}
	convert := func(name, element string, converted jen.Code, params ...jen.Code) {
		params = append([]jen.Code{jen.Id("values").Index().Float64()}, params...)
		f.Line().Func().Id(name).Params(params...).Index().Id(element).Block(
			jen.Id("result").Op(":=").Make(jen.Index().Id(element), jen.Len(jen.Id("values"))),
			jen.For(jen.List(jen.Id("i"), jen.Id("value")).Op(":=").Range().Id("values")).
				Block(jen.Id("result").Index(jen.Id("i")).Op("=").Add(converted)),
			jen.Return(jen.Id("result")),
		)
	}
	if integers {
		convert("integers", "int64", jen.Int64().Call(jen.Id("value")))
	}
	if labels {
		convert("labels", "string", jen.Id("names").Index(jen.Int().Call(jen.Id("value"))), jen.Id("names").Index().String())
	}
}

// policies declares what says which enclave to accept. It returns SimulatedPolicy, which lacks its body.
func (g *generator) policies(f *jen.File) *jen.Statement {
	declare(f, "ErrAttestation is matched, through errors.Is, by the error for a server or a result that fails the policy.").
		Var().Id("ErrAttestation").Op("=").Add(g.in("attest", "ErrRefused"))

	forward := func(name, parameter, comment string, results jen.Code, call jen.Code) {
		declare(f, name+" "+comment).Func().Id(name).Params(jen.Id(parameter).String()).Add(results).Block(jen.Return(call))
	}
	forward("ReadPolicy", "path", "reads the policy file that the enclave's build wrote.",
		jen.Params(pointer("Policy"), jen.Error()), g.in("attest", "ReadPolicy").Call(jen.Id("path")))
	forward("CollateralFolder", "dir", "takes Intel's collateral from a folder, for Config.Collateral.",
		g.in("attest", "Source"), g.in("attest", "Folder").Call(jen.Id("dir")))
	forward("PCCS", "url", "takes Intel's collateral from a caching service, for Config.Collateral.",
		g.in("attest", "Source"), g.in("attest", "PCCS").Call(jen.Id("url"), jen.Nil()))
	declare(f, "PCCSWithCA is PCCS for a service whose certificate, or whose authority's, is in a PEM file.").
		Func().Id("PCCSWithCA").Params(jen.List(jen.Id("url"), jen.Id("file")).String()).Add(g.in("attest", "Source")).
		Block(jen.Return(g.in("attest", "PCCSWithCA").Call(jen.Id("url"), jen.Id("file"))))
	return declare(f, "SimulatedPolicy accepts only a simulated enclave, which anyone can be. It is for development.").
		Func().Id("SimulatedPolicy").Params().Params(pointer("Policy"), jen.Error())
}
