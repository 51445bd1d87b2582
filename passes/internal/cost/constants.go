package cost

// Every rate and weight by which the compiler chooses is here. Times are in seconds, on one core of an
// AMD Zen 3 with the AVX2 kernels, and are rounded from a fit to the times of real models' operations.

// The kernels, for each residue.
const (
	// pass copies, adds or permutes. extension adds one term of a change of basis.
	pass      = 0.22e-9
	extension = 0.18e-9
	// readByte fetches one byte of a key or a diagonal from memory.
	readByte = 0.065e-9
	// reduction is the products that it costs to reduce and store a sum of them.
	reduction = 1.6
	// Each doubling of the ring, from 2^13, slows the work on whole limbs by this share, as they leave the caches.
	crowding = 0.24
)

// classes gives the seconds for one stage of an NTT, for one product in the cache and for one in a map of constants, by the
// widest prime that each class of kernel takes.
var classes = [...]struct {
	bits                         int
	butterfly, product, constant float64
}{
	{30, 0.125e-9, 0.17e-9, 0.07e-9},
	{32, 0.2e-9, 0.23e-9, 0.23e-9},
	{40, 0.2e-9, 0.28e-9, 0.28e-9},
	{46, 0.23e-9, 0.28e-9, 0.28e-9},
	{50, 0.29e-9, 0.31e-9, 0.31e-9},
	{64, 0.5e-9, 1.2e-9, 1.2e-9},
}

// These stand for making and sending a residue of a request, and for a key's residue's share, in each
// evaluation, of being made, sent and kept.
const (
	transfer = 10e-9
	upload   = 0.3e-9
)

const (
	// An ordinary machine cannot hold the keys of a program whose maps use this many residues of them, though maps share many.
	heldKeyResidues = 1 << 32
	// Nor can it hold more diagonals than have this many values, encoded.
	heldValues = 1 << 27
	// spill is the seconds for each residue of a key that is made, sent, stored and then read from disk for every use.
	spill = 8e-9
)

// What the memory budget has no room for.
const (
	// A diagonal is interpolated once, and then transformed and stored for each prime. A matrix of
	// bootstrapping's computes its values too.
	ValueSeconds   = 15e-9
	RootSeconds    = 15e-9
	ResidueSeconds = 4e-9
	// A key's stored bytes are copied from the page cache and checked, and then both halves are laid out.
	StoredSeconds = 0.5e-9
	LoadedSeconds = 0.5e-9
	// TrafficSeconds is for each byte of a key that a repeated baby step runs through.
	TrafficSeconds = 0.2e-9
)

// The assisted mode, with the host and the enclave on one thread.
const (
	// These are for each coefficient of a polynomial that goes to the host, comes back, or is multiplied.
	InputSeconds   = 16e-9
	OutputSeconds  = 10e-9
	ProductSeconds = 0.85e-9
	// WeightSeconds is for reading one stored residue from memory, and StepSeconds for each exchange of messages.
	WeightSeconds = 0.5e-9
	StepSeconds   = 20e-6
	// These are for the enclave's own work. A transcendental function counts as several elements.
	MultiplyAddSeconds   = 0.1e-9
	ElementSeconds       = 1.5e-9
	TranscendentalFactor = 8
	// The work on polynomials is this many times slower with a prime of 49 bits than with one of 46, and with one of 61.
	SlownessAt49Bits = 1.3
	SlownessAt61Bits = 2.5
)

// What the searches trade time for.
const (
	// Margin is how far apart two prices must be for the model to tell them apart.
	Margin = 0.05
	// BearableDelay is the share that a memory budget may add to a program's price before other rings are
	// tried. Another ring is another program, with other keys.
	BearableDelay = 0.25
	// Each halving of the noise, up to SpareBits of them, is worth PricePerBit of the time.
	SpareBits   = 4
	PricePerBit = 0.01
	// Diagonals that take 1% less memory are worth PricePerMemory per cent of the time.
	PricePerMemory = 0.02
	// A bootstrap that is more precise than EasyDeviation needs primes of the slowest class.
	EasyDeviation = 0x1p-18
	// A way to bootstrap that takes more bits must save a Worthwhile share of the time.
	Worthwhile = 0.02
	// Before the primes are known, a level counts as so many of a series' products, and a bootstrap as so many levels.
	productsPerLevel   = 6
	levelsPerBootstrap = 100_000
	// A sine then counts as so many products at a level, and so many more for the longest period.
	typicalSineLevel, sineProducts, sineTransformProducts = 10, 20, 22
)
