package runtime

// SupportsVersion1 exists as long as this package can run the code that version 1 of the generator
// writes. That code refers to it, so a mismatch fails at build time.
const SupportsVersion1 = true

// SupportsVersion2 is the same for code that opens version 2 of the weights.
const SupportsVersion2 = true
