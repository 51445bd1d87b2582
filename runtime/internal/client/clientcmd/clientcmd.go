// Package clientcmd is the implementation behind runtime/clientcmd.
package clientcmd

import (
	"os"

	"github.com/hecc/hecc/runtime"
	"github.com/hecc/hecc/runtime/internal/common/cli"
)

// Main runs the client of a program on the process's arguments, and exits.
func Main(p *runtime.Program) { tool(p).Main() }

func tool(p *runtime.Program) cli.Tool {
	return cli.Tool{
		Name: "client",
		About: "The client holds the secret key. It encrypts the model's inputs for a server, and decrypts\n" +
			"the server's responses.",
		Commands: Commands(p),
	}
}

// Commands returns those of a program's client. Without a program they are good only for their help.
func Commands(p *runtime.Program) []cli.Command {
	return []cli.Command{keygenCommand(p), encryptCommand(p), decryptCommand(p), inferCommand(p),
		submitCommand(p), statusCommand(p), fetchCommand(p), cancelCommand(p)}
}

func readSecret(p *runtime.Program, path string) (*runtime.SecretKey, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer cli.Close(f)
	sk, err := p.ReadSecretKey(f)
	return sk, cli.InFile(path, err)
}
