package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/kindling/duck"
	"example.com/kindling/plan/expr"
	"example.com/kindling/task"
)

// flow is how some columns of a dataset are computed within one stage. It holds
// what is known at submission; open gives the rest once sizes are known.
type flow struct {
	// key is equal for flows that compute the same partitions in the same way.
	key    string
	fields []field
	// inputs are the flows of the same stage, and reads the exchanges, that it draws on.
	inputs  []*flow
	reads   []*exchange
	origins []*task.RDD
	layout  layout
	axes    axes
	// ordered rows must keep their order within and across partitions.
	ordered bool
	// unstable rows may differ when the task runs again.
	unstable bool
	cached   bool
	// porous is set after a join, window, aggregate or flatMap of this stage, below
	// which DuckDB moves even a condition that can fail or is volatile.
	porous bool
	// stored rows are only read back, so several consumers need no copy of them.
	stored bool
	// materialized is the exchange that holds exactly these rows, if one does.
	materialized *exchange
	// depth is the nesting of its SQL, and weights the size that each computed
	// column would have if DuckDB inlined all the way down.
	depth   int
	weights map[int]int
	// open returns nil if the resolution lacks an output that the flow reads.
	open func(r *resolution) *relation
}

// field is a column of a flow, which SQL calls duck.Slot(slot).
type field struct {
	slot int
	// Column has no Type if it is an aggregate's state, which Parquet keeps as it is.
	duck.Column
}

func (c field) name() string { return duck.Slot(c.slot) }

// stored is SQL for the column as a shuffle file holds it, and loaded is the inverse.
func (c field) stored() string { return cmp.Or(c.Type, plainType).Store(c.name()) }
func (c field) loaded() string { return cmp.Or(c.Type, plainType).Load(c.name()) }

// plainType is any type that is stored unchanged.
const plainType = duck.Varchar

// layout says which rows are sure to share a partition.
type layout struct {
	// grouped rows share one if their keys are equal. With no keys, all are in partition 0.
	grouped bool
	keys    columnSet
	// count is the number of partitions, if the user fixed it.
	count int
}

func groupedBy(keys columnSet, count int) layout {
	if count == 1 {
		keys = nil
	}
	return layout{grouped: true, keys: keys, count: count}
}

// fixedLayout is that of rows spread in no particular way over a given count of partitions.
func fixedLayout(count int) layout { return layout{grouped: count == 1, count: count} }

// groups reports whether an operator that needs equal keys together, in the given
// count of partitions if not 0, can do without a shuffle.
func (l layout) groups(keys columnSet, count int) bool {
	return l.grouped && keys.hasAll(l.keys) && (count == 0 || count == l.count)
}

// renumber follows the keys to their positions in an operator's output.
func (l layout) renumber(position columnMap) layout {
	moved := layout{grouped: l.grouped, count: l.count}
	for _, key := range l.keys {
		column, ok := position(key)
		if !ok {
			return fixedLayout(l.count)
		}
		moved.keys = moved.keys.with(column)
	}
	return moved
}

// relation is an opened flow.
type relation struct {
	partitions int
	size       size
	// sql returns the SELECT for a run of partitions, or "" if they have no rows.
	sql func(t *taskSQL, part span) string
}

func (r *relation) whole(t *taskSQL) string { return r.sql(t, span{to: r.partitions}) }

// span is the partitions from one number up to, but not including, another.
type span struct {
	from, to int
	// keys, if set, picks the rows instead. Only a flow that has its axis is given one.
	keys *keyRange
	// place, from 1 to samplePlaces, picks one row group of each Parquet source instead.
	// A relation over anything else has no rows for it.
	place int
}

func only(partition int) span { return span{from: partition, to: partition + 1} }

func (f *flow) over(inputs ...*flow) *flow {
	f.inputs = inputs
	for _, input := range inputs {
		f.key = digest(f.key, input.key)
		f.depth = max(f.depth, input.depth+1)
		f.unstable = f.unstable || input.unstable
		f.cached, f.porous = f.cached || input.cached, f.porous || input.porous
	}
	return f
}

// narrow describes an operator that makes each partition from the same one of its input.
type narrow struct {
	// sql wraps the input's SELECT.
	sql func(t *taskSQL, input string) string
	// resize is nil if the count of rows stays.
	resize func(size) size
}

// through makes f a narrow operator over its one input, whose order and layout it keeps.
func (f *flow) through(n narrow) *flow {
	input := f.inputs[0]
	f.layout, f.ordered, f.weights = input.layout, input.ordered, input.weights
	f.open = func(r *resolution) *relation {
		in := input.open(r)
		if in == nil {
			return nil
		}
		out := &relation{partitions: in.partitions, size: in.size}
		if n.resize != nil {
			out.size = n.resize(in.size)
		}
		out.sql = func(t *taskSQL, part span) string {
			if sql := in.sql(t, part); sql != "" {
				return n.sql(t, sql)
			}
			return ""
		}
		return out
	}
	return f
}

// perPartition makes f read, for each partition of its one input, the step that define adds.
func (f *flow) perPartition(define func(t *taskSQL, in *relation, partition int) string) *flow {
	f.open = func(r *resolution) *relation {
		in := f.inputs[0].open(r)
		if in == nil {
			return nil
		}
		return &relation{partitions: in.partitions, size: in.size, sql: func(t *taskSQL, part span) string {
			var selects []string
			for partition := part.from; partition < part.to; partition++ {
				selects = append(selects, f.selectFrom(define(t, in, partition)))
			}
			return unionAll(selects)
		}}
	}
	return f
}

// restrict applies a demand to the flow's rows.
func (f *flow) restrict(want demand) *flow {
	fields := slices.DeleteFunc(slices.Clone(f.fields), func(c field) bool { return !want.columns.has(c.slot) })
	if len(want.predicates) == 0 {
		if len(fields) == len(f.fields) {
			return f
		}
		// Consumers name the columns that they read, so the SQL can stay as it is.
		fewer := *f
		fewer.key, fewer.fields = digest(f.key, fmt.Sprint(want.columns)), fields
		return &fewer
	}
	filtered := f
	for predicates := want.predicates; len(predicates) > 0; {
		n := slices.IndexFunc(predicates, func(p predicate) bool { return p.origin != predicates[0].origin })
		if n < 0 {
			n = len(predicates)
		}
		filtered, predicates = filtered.where(predicates[:n]).flatten(), predicates[n:]
	}
	return filtered.restrict(demand{columns: want.columns})
}

// print is an expression over the flow's columns as SQL that keeps the rows'
// order, and that DuckDB will not try on rows that an earlier node drops.
func (f *flow) print(e *expr.Expr) string {
	if f.exposes(e) {
		e = fence(e)
	}
	if f.ordered {
		e = e.ExpandLists()
	}
	return e.String()
}

// exposes reports whether DuckDB might try the expression on rows that the flow drops, and fail.
func (f *flow) exposes(e *expr.Expr) bool { return f.porous && !e.Movable() }

// fence is e as a value that DuckDB's optimizer does not move or look into.
func fence(e *expr.Expr) *expr.Expr { return expr.New(expr.Call, "__internal_barrier", e) }

// DuckDB fails on SQL nested several hundred deep, and inlines a chain of
// projections at a cost that can double with each.
const (
	maxDepth  = 100
	maxWeight = 2000
)

// flatten puts the rows in a temporary table if their SQL has grown too deep to build on.
func (f *flow) flatten() *flow {
	heaviest := 0
	for _, weight := range f.weights {
		heaviest = max(heaviest, weight)
	}
	if f.depth < maxDepth && heaviest < maxWeight {
		return f
	}
	flat := (&flow{fields: f.fields}).over(f).through(narrow{sql: func(t *taskSQL, input string) string {
		return f.selectFrom(t.addStep(task.Step{Query: task.Query{SQL: f.selectFrom(subquery(input))}}))
	}})
	flat.depth, flat.weights = 0, nil
	return flat
}

// selectFrom selects the flow's columns from a table or a subquery.
func (f *flow) selectFrom(table string) string {
	return selectSQL(f.items(nil), table)
}

// items names the flow's columns in a SELECT list, each as value computes it if that is not nil.
func (f *flow) items(value func(field) string) []string {
	items := make([]string, len(f.fields))
	for i, c := range f.fields {
		if items[i] = duck.Slot(c.slot); value != nil {
			items[i] = aliased(value(c), c.slot)
		}
	}
	return items
}

// orEmpty returns sql, or for "" a SELECT with the flow's columns and no rows.
func (f *flow) orEmpty(sql string) string {
	if sql != "" {
		return sql
	}
	return emptySQL(f.fields)
}

func emptySQL(fields []field) string {
	items := (&flow{fields: fields}).items(func(c field) string { return cmp.Or(c.Type, duck.Null).Cast("NULL") })
	return "SELECT " + selectList(items) + " WHERE false"
}

// width is a rough count of bytes in a row.
func (f *flow) width() float64 {
	width := 1
	for _, c := range f.fields {
		width += c.Type.Width()
	}
	return float64(width)
}

func aliased(sql string, slot int) string {
	if name := duck.Slot(slot); sql != name {
		return sql + " AS " + name
	}
	return sql
}

// selectList joins items. Rows with no columns still have to be counted, so they get a dummy.
func selectList(items []string) string {
	if len(items) == 0 {
		return "true AS unit"
	}
	return strings.Join(items, ", ")
}

func selectSQL(items []string, from string) string {
	return "SELECT " + selectList(items) + " FROM " + from
}

func subquery(sql string) string { return "(" + sql + ")" }

// unionAll joins the SELECTs that are not "".
func unionAll(selects []string) string {
	return strings.Join(slices.DeleteFunc(selects, func(sql string) bool { return sql == "" }), " UNION ALL ")
}
