package codegen

import "github.com/dave/jennifer/jen"

func (g assistedGenerator) clientFile() (*jen.File, error) {
	f := g.newFile("client", "Package client sends inputs to the enclave of "+g.model+".\nIt holds no key and no weight.\n\n"+
		"The enclave's host must see no reaction to a reply, or it could learn of the input. Send no sample\n"+
		"again, send the remaining ones whatever came back, and report no error to it. The safe way is to\n"+
		"Send every sample, Close the connection, and only then ask each Reply for its Output.")
	const calls = "assisted/client"
	inputs, outputs := g.inputType(f), g.outputType(f)
	sentinel := func(name, pkg, comment string) {
		declare(f, name+" is matched, through errors.Is, by the error "+comment).Var().Id(name).Op("=").Add(g.in(pkg, name))
	}
	sentinel("ErrOutOfRange", "assisted", "for a sample that took a value out of its range.\nThe connection's other samples are not affected.")
	sentinel("ErrHostFailed", "assisted", "for a host whose work was wrong or missing.\nThe connection then gives no more outputs.")
	sentinel("ErrBusy", calls, "of Dial for an enclave without room. It is safe to dial again.")

	g.aliasIn(f, "Config", calls, "Config", "says where the enclave is. It needs a Server and a Policy.")
	g.aliasIn(f, "Connection", calls, "Connection", "is a channel to a verified enclave. It carries one sample at a time. The enclave\nhangs up on one that is idle for long, or while others need the room.")
	g.aliasIn(f, "Policy", "attest", "Policy", "says which enclave to accept.")
	g.policies(f).Block(jen.Return(g.in("attest", "SimulatedPolicy").Call(g.theSpec().Dot("ID")), jen.Nil()))
	declare(f, "Dial verifies the enclave, and sends it nothing unless it meets the policy.").
		Func().Id("Dial").Params(contextParam(), jen.Id("config").Id("Config")).Params(pointer("Connection"), jen.Error()).
		Block(jen.Return(g.in(calls, "Dial").Call(jen.Id("ctx"), jen.Op("&").Add(g.theSpec()), jen.Id("config"))))

	sample := func() []jen.Code {
		return []jen.Code{contextParam(), jen.Id("enclave").Add(pointer("Connection")), jen.Id("in").Id("Input")}
	}
	define := func(name string) *jen.Statement { return jen.List(jen.Id(name), jen.Err()).Op(":=") }
	declare(f, "Reply is the enclave's answer to one sample, not yet looked at.").
		Type().Id("Reply").Struct(jen.Id("bytes").Index().Byte())
	convert, numbers := g.sampleOf(inputs, g.theSpec(), returnOnError(jen.Id("Reply").Values()))
	declare(f, "Send has the enclave evaluate one sample. Its error is a bad input or a broken connection, and\ntells nothing of the reply.").
		Func().Id("Send").Params(sample()...).Params(jen.Id("Reply"), jen.Error()).
		Block(
			convert,
			define("request").Add(g.theSpec()).Dot("Request").Call(numbers),
			returnOnError(jen.Id("Reply").Values()),
			define("reply").Id("enclave").Dot("Exchange").Call(jen.Id("ctx"), jen.Id("request")),
			jen.Return(jen.Id("Reply").Values(jen.Id("reply")), jen.Err()),
		)
	declare(f, "Output reads the reply. Its error may match ErrOutOfRange or ErrHostFailed, which the host must not learn.").
		Func().Params(jen.Id("r").Id("Reply")).Id("Output").Params().Params(jen.Id("Output"), jen.Error()).
		Block(
			define("out").Add(g.theSpec()).Dot("Reply").Call(jen.Id("r").Dot("bytes")),
			returnOnError(jen.Id("Output").Values()),
			jen.Return(jen.Id("Output").Add(onLines(outputs...)), jen.Nil()),
		)
	declare(f, "Infer is Send and then Output. Never let the host see what it returned, as by a retry, a report,\nor hanging up early after an error.").
		Func().Id("Infer").Params(sample()...).Params(jen.Id("Output"), jen.Error()).
		Block(
			define("reply").Id("Send").Call(jen.Id("ctx"), jen.Id("enclave"), jen.Id("in")),
			returnOnError(jen.Id("Output").Values()),
			jen.Return(jen.Id("reply").Dot("Output").Call()),
		)
	g.textConversion(f, inputs, g.in("assisted", "Tensor"))
	g.conversions(f)
	return f, nil
}
