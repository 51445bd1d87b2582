// Package runtime is all that generated code imports: it makes keys, encrypts, evaluates and
// decrypts, and reads and writes the files that carry keys, ciphertexts and weights.
//
// It declares the data that describes a program, with the arithmetic on it that needs no key. All
// else is a front to the folders under internal, one for each role.
package runtime
