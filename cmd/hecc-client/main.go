// Command hecc-client makes keys, encrypts, calls a server and decrypts, for any program that hecc compiled.
package main

import "github.com/hecc/hecc/runtime/programfile/clientcmd"

func main() { clientcmd.Main() }
