package codegen

import (
	"github.com/dave/jennifer/jen"

	"github.com/hecc/hecc/internal/published"
)

// aliasIn is alias for a type of one of the runtime's packages, under a name of its own.
func (g *generator) aliasIn(f *jen.File, name, pkg, original, comment string) {
	declare(f, name+" "+comment).Type().Id(name).Op("=").Add(g.in(pkg, original))
}

// in names something in one of the runtime's packages.
func (g *generator) in(pkg, name string) *jen.Statement { return jen.Qual(g.runtime+"/"+pkg, name) }

// calling is the part of the client that talks to a server.
func (g *generator) calling() (*jen.File, error) {
	f := g.newFile("client", "")
	g.aliasIn(f, "Config", "remote", "Config", "says where a server is. It needs a Policy, or NotAttested.")
	g.aliasIn(f, "Connection", "remote", "Connection", "is a server that has one client's evaluation keys. It is safe for concurrent use.")
	g.aliasIn(f, "ServerError", "remote", "Error", "is a server's refusal, or the reason why a job failed.")
	g.aliasIn(f, "Policy", "attest", "Policy", "says which enclave to accept.")
	g.aliasIn(f, "Receipt", "attest", "Receipt", "is an enclave's signed word that it gave a response to a request.")
	g.policies(f).Block(g.loadProgram(jen.Nil()), jen.Return(g.in("attest", "SimulatedPolicy").Call(onProgram("Spec").Dot("ID")), jen.Nil()))

	declare(f, "Connect verifies a server, and uploads whatever it lacks of what WriteKeys wrote.").
		Func().Id("Connect").Params(contextParam(), jen.Id("config").Id("Config"), jen.Id("keys").Qual("io", "ReaderAt")).
		Params(pointer("Connection"), jen.Error()).
		Block(g.loadProgram(jen.Nil()), jen.Return(g.in("remote", "Connect").Call(jen.Id("ctx"), jen.Id("program"), jen.Id("config"), jen.Id("keys"))))
	nothing := func() jen.Code { return jen.Id("Output").Values() }
	declare(f, "Infer encrypts one sample, has the server evaluate it, checks any receipt, and decrypts.\n"+
		"Never let the server see whether the error matched ErrOutOfRange, as by a retry or a report:\n"+
		"that tells it of the secret key. To keep the receipt, call the connection's Evaluate.").
		Func().Id("Infer").
		Params(contextParam(), jen.Id("server").Add(pointer("Connection")), jen.Id("secret").Add(pointer("SecretKey")), jen.Id("in").Id("Input")).
		Params(jen.Id("Output"), jen.Error()).
		Block(
			jen.List(jen.Id("request"), jen.Err()).Op(":=").Id("Encrypt").Call(jen.Id("secret"), jen.Id("in")),
			returnOnError(nothing()),
			jen.List(jen.Id("response"), jen.Id("_"), jen.Err()).Op(":=").Id("server").Dot("Evaluate").Call(jen.Id("ctx"), jen.Id("request")),
			returnOnError(nothing()),
			jen.Return(jen.Id("Decrypt").Call(jen.Id("secret"), jen.Id("response"))),
		)
	g.callingInBatches(f)
	g.callingWithJobs(f)
	return f, nil
}

// serving is the part of the server that answers clients.
func (g *generator) serving() (*jen.File, error) {
	f := g.newFile("server", "")
	declare(f, "PredictedSeconds is the compiler's estimate of one evaluation on one core. Time limits follow from it.").
		Const().Id("PredictedSeconds").Op("=").Lit(g.seconds)
	f.Anon("embed")
	declare(f, "ProgramFile is the text of "+published.FileName+", which the server offers to clients.").
		Comment("//").Line().Comment("//go:embed " + published.FileName).Line().Var().Id("ProgramFile").String()
	g.aliasIn(f, "Config", "serve", "Config", "says how to serve. It needs Weights and State.")
	g.aliasIn(f, "Limits", "serve", "Limits", "bound what a server takes on. Those that are zero come from the compiler's plan.")
	g.aliasIn(f, "Server", "serve", "Server", "answers clients over HTTPS.")
	declare(f, "New loads the weights, and returns a server to call Serve on, or to mount the Handler of.").
		Func().Id("New").Params(contextParam(), jen.Id("config").Id("Config")).Params(pointer("Server"), jen.Error()).
		Block(g.loadProgram(jen.Nil()), jen.Return(g.in("serve", "New").Call(jen.Id("ctx"), g.servedModel(), jen.Id("config"))))
	return f, nil
}

// servedModel describes the model, given the variable program.
func (g *generator) servedModel() jen.Code {
	field := func(name, value string) jen.Code { return jen.Id(name).Op(":").Qual(g.base+"/server", value) }
	return g.in("serve", "Model").Add(onLines(jen.Id("Program").Op(":").Id("program"),
		field("Circuit", "Circuit"), field("WeightsSHA256", "WeightsSHA256"), field("Seconds", "PredictedSeconds"), field("ProgramFile", "ProgramFile")))
}

func (g *generator) enclaveCommand() (*jen.File, error) {
	f := g.newFile("cmd/enclave", "Command enclave builds the SGX enclave of "+g.model+", encrypts its weights and provisions their key.")
	g.main(f, "enclave", g.in("enclavecmd", "Main").Call(jen.Id("program"), jen.Qual(g.base+"/server", "WeightsSHA256")))
	return f, nil
}
