// Package runtime is all that generated code imports: it makes keys, encrypts, evaluates and
// decrypts, and reads and writes the files that carry keys, ciphertexts and weights.
package runtime
