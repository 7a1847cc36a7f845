package lineage

import "fmt"

// The limits of a job. Anything past one is refused with the limit's value.
const (
	// MaxBodyBytes bounds a job as JSON.
	MaxBodyBytes = 32 << 20
	// MaxNesting bounds the depth of its arrays and objects.
	MaxNesting = 64
	// MaxNodes bounds a lineage.
	MaxNodes = 10_000
	// MaxPartitions bounds a node's partitions.
	MaxPartitions = 100_000
	// MaxExpressionBytes bounds an expression or an entry of a schema.
	MaxExpressionBytes = 1 << 20
	// MaxInlineRows bounds the rows of one parallelize node.
	MaxInlineRows = 1_000_000
	// MaxInlineValues bounds those rows times their columns.
	MaxInlineValues = 50_000_000
	// MaxListItems bounds any other list, and the entries of params and conf.
	MaxListItems = 100_000
	// MaxNameBytes bounds a node's id and a job's name, group and pool.
	MaxNameBytes = 1024
	// MaxPathBytes bounds a path, with its parameters filled in.
	MaxPathBytes = 4096
)

// textLimit is the most bytes of a string in the field.
func textLimit(field string) int {
	switch field {
	case "id", "input", "inputs", "left", "right", "of", "name", "group", "pool", "command":
		return MaxNameBytes
	case "path":
		return MaxPathBytes
	}
	return MaxExpressionBytes
}

// checkItems fails if a list or an object of the field is too long.
func checkItems(field string, count int) error {
	limit, items := MaxListItems, "entries"
	switch field {
	case "lineage":
		limit, items = MaxNodes, "nodes"
	case "rows":
		limit, items = MaxInlineRows, "rows"
	}
	if count > limit {
		return fmt.Errorf("%q has too many %s; the limit is %d", field, items, limit)
	}
	return nil
}
