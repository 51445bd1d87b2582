// Package room says how much of the memory budget the compiler plans to fill.
package room

const (
	// margin keeps the compiler within an address space of twice its budget, of which Go reserves up to 2 GB beside its heap.
	margin = 512 << 20
	// least is within the 1 GiB that the compiler may take beyond a small budget.
	least = 768 << 20
)

// Within returns the bytes that the compiler's heap may take.
func Within(budget int64) int64 { return max(budget-margin, least) }

// BudgetFor returns the budget that gives it so many, if they are more than any budget gives.
func BudgetFor(bytes int64) int64 { return bytes + margin }
