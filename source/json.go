package source

import (
	"fmt"
	"slices"
	"strings"

	"example.com/kindling/duck"
)

// The ways in which a file holds JSON records.
const (
	jsonLines   = "lines"
	jsonArray   = "array"
	jsonObjects = "objects" // one after another, each over several lines
)

const isObject = "starts_with(record, '{')"

// jsonStyle is how to read a layout of JSON files.
type jsonStyle struct {
	Framing string `json:"framing"`
	// Renames respell the keys that differ from others only in letter case.
	Renames map[string]string `json:"renames,omitempty"`
	// Proven says that no record has a key beyond the layout's fields.
	Proven bool `json:"proven,omitempty"`
	// Regular says that most records print as they were written.
	Regular bool `json:"regular,omitempty"`
	// Direct says that read_json would change no number, but for DECIMAL's.
	Direct bool `json:"direct,omitempty"`

	// mayRound is false while the files are being searched for a longNumber, and none is found.
	mayRound bool
	// others are the sample's keys that a schema leaves out.
	others []string
}

func (s *Source) jsonReader(function string, l *layout, pieces []Piece, extra ...string) string {
	format := "auto" // unlike newline_delimited, it takes a byte order mark
	if l.JSON.Framing == jsonArray {
		format = "array"
	}
	options := []string{s.paths(pieces), "format = " + duck.String(format), readerOptions, fmt.Sprintf("maximum_object_size = %d", maxRowBytes)}
	return function + "(" + strings.Join(append(options, extra...), ", ") + ")"
}

// readsLines reports whether records come from the function for text, which can
// decode them and go on after a line that is not JSON.
func (s *Source) readsLines(l *layout) bool {
	return l.JSON.Framing == jsonLines && (s.SkipBadRows || s.Encoding != "")
}

// jsonRecords is a relation of file and record, which is valid JSON as the file has it.
func (s *Source) jsonRecords(l *layout, n need) string {
	if !s.readsLines(l) {
		return numbered(append(s.fileColumns(n), "CAST(json AS VARCHAR) AS record"), s.jsonReader("read_json_objects", l, n.pieces), n)
	}
	line := rawColumn(0)
	return fmt.Sprintf(`(SELECT * EXCLUDE (%[1]s), CASE WHEN json_valid(%[1]s) THEN ltrim(%[1]s, ' ' || chr(9)) ELSE CAST(to_json(%[1]s) AS VARCHAR) END AS record `+
		`FROM %[2]s WHERE starts_with(%[1]s, '{') OR trim(%[1]s, ' ' || chr(9)) <> '')`, line, s.textRelation(n))
}

// jsonRelation gives a plain member as text, since the reader's own conversions
// round. A nested one is its rawType, or its JSON with parsedColumn beside it.
func (s *Source) jsonRelation(l *layout, n need) string {
	var members []duck.Column
	parsed := []string{"*"}
	for _, f := range n.fields {
		members = append(members, duck.Column{Name: f.Reading.Key, Type: f.From})
		if f.From == duck.JSON {
			parsed = append(parsed, verbatimValue(rawColumn(f.Position), f.Reading.rawType())+" AS "+parsedColumn(f))
		}
	}
	if len(members) == 0 {
		members = []duck.Column{{Name: "unused", Type: duck.Varchar}}
	}
	if !s.readsRecords(l, n) {
		return subquery(parsed, regularFields(n.fields, s.jsonMembers(l, n, members)))
	}
	from := subquery([]string{"*", l.JSON.renamed("record") + " AS text"}, s.jsonRecords(l, n))
	if l.printsRecords(n) {
		return subquery(parsed, regularMembers(l, n, members, from))
	}
	list := []string{"* EXCLUDE (members)"}
	for _, f := range n.fields {
		list = append(list, member("members", f.Reading.Key)+" AS "+rawColumn(f.Position))
	}
	from = subquery([]string{"*", verbatim("text", members) + " AS members"}, from)
	return subquery(parsed, regularFields(n.fields, subquery(list, from)))
}

func (s *Source) readsRecords(l *layout, n need) bool { return n.record || s.needsRecords(l, n) }

// needsRecords reports whether read_json would not give the fields as the files have them.
func (s *Source) needsRecords(l *layout, n need) bool {
	return hasDecimal(n.fields) || len(n.fields) > 0 && !l.JSON.Direct || len(l.JSON.Renames) > 0 || s.readsLines(l)
}

func hasDecimal(fields []*field) bool {
	return slices.ContainsFunc(fields, func(f *field) bool { return hasKind(f.Reading.Type, duck.KindDecimal) })
}

// jsonMembers is the quick way to a record's members, which parses it once.
func (s *Source) jsonMembers(l *layout, n need, members []duck.Column) string {
	columns, names := make([]string, len(members)), make([]string, len(members))
	for i, m := range members {
		columns[i], names[i] = duck.String(m.Name)+": "+duck.String(string(m.Type)), m.Name
		if len(n.fields) > 0 {
			names[i] = rawColumn(n.fields[i].Position)
		}
	}
	reader := s.jsonReader("read_json", l, n.pieces, "records = true", "columns = {"+strings.Join(columns, ", ")+"}")
	return numbered(append(s.fileColumns(n), names...), reader+" t("+strings.Join(names, ", ")+")", n)
}

func parsedColumn(f *field) string { return fmt.Sprintf("p%d", f.Position) }

func structOf(fields []duck.Column) duck.Type { return duck.Type(duck.KindStruct).WithFields(fields) }

// container reports whether a reading's Inner are members or elements in the file.
func (r reading) container() bool {
	_, list := r.Type.Element()
	return list || r.Type.Kind() == duck.KindStruct
}

// rawType has the shape of a reading, the file's keys, and text for all else.
func (r reading) rawType() duck.Type {
	if r.Type == duck.JSON {
		return duck.JSON
	}
	if !r.container() {
		return duck.Varchar
	}
	if r.Type.Kind() != duck.KindStruct {
		return r.Inner[0].rawType() + "[]"
	}
	fields := make([]duck.Column, len(r.Inner))
	for i, inner := range r.Inner {
		fields[i] = duck.Column{Name: inner.Key, Type: inner.rawType()}
	}
	return structOf(fields)
}

// nestedConversion is for a field that comes as JSON.
func nestedConversion(f *field) conversion {
	c := convert(parsedColumn(f), f.Reading.rawType(), f.Reading)
	c.fits = all(append(f.Reading.shapeChecks(rawColumn(f.Position), "$"), c.fits)...)
	return c
}

// shapeChecks catch what json_transform drops: a value of another shape than the
// reading's at the path, and the keys that an inferred reading lacks.
func (r reading) shapeChecks(json, path string) (checks []string) {
	if !r.container() {
		return nil
	}
	kind, opening := "ARRAY", "["
	if r.Type.Kind() == duck.KindStruct {
		kind, opening = "OBJECT", "{"
	}
	switch kinds := fmt.Sprintf("json_type(%s, %s)", json, duck.String(path)); {
	case path == "$":
		checks = append(checks, anyOf(json+" IS NULL", fmt.Sprintf("starts_with(%s, '%s')", json, opening)))
	case strings.Contains(path, "[*]"):
		checks = append(checks, fmt.Sprintf("(list_has_all(['%s', 'NULL'], %s) IS NOT FALSE)", kind, kinds))
	default:
		checks = append(checks, fmt.Sprintf("(coalesce(%s, 'NULL') IN ('%s', 'NULL'))", kinds, kind))
	}
	if kind == "ARRAY" {
		return append(checks, r.Inner[0].shapeChecks(json, path+"[*]")...)
	}
	var keys []string
	for _, inner := range r.Inner {
		keys = append(keys, inner.Key)
		checks = append(checks, inner.shapeChecks(json, path+pathStep(inner.Key))...)
	}
	if r.Inferred {
		checks = append(checks, hasOnlyKeys(json, path, keys))
	}
	return checks
}

// pathStep is the part of a JSON path that picks a member.
func pathStep(key string) string {
	return `."` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(key) + `"`
}

func hasOnlyKeys(json, path string, known []string) string {
	keys := fmt.Sprintf("json_keys(%s, %s)", json, duck.String(path))
	if strings.Contains(path, "[*]") {
		return fmt.Sprintf("(list_has_all(%s, flatten(%s)) IS NOT FALSE)", stringList(known), keys)
	}
	return anyOf(json+" IS NULL", keys+" = "+stringList(known), fmt.Sprintf("list_has_all(%s, %s) IS NOT FALSE", stringList(known), keys))
}

// watchesKeys reports whether a scan must fail on a key that the sample lacked. A job
// that picks out some of the columns cannot miss such a key, and is spared another parse.
func (s *Source) watchesKeys(l *layout, n need) bool {
	return !l.JSON.Proven && !s.Declared && usesMost(l, n)
}

func usesMost(l *layout, n need) bool { return 4*len(n.fields) >= 3*len(l.Fields) }

// recordCheck is the condition of a scan that fails on bad records which read_json is
// not there to refuse, or would pass. It is "" if there is no need.
func (s *Source) recordCheck(l *layout, n need) string {
	var known string
	switch {
	case s.watchesKeys(l, n):
		known = hasOnlyKeys("text", "$", keysOf(l.allFields()))
	case !s.needsRecords(l, n):
		return ""
	}
	return fmt.Sprintf("CASE WHEN NOT %s THEN %s WHEN %s THEN %s ELSE true END",
		all(isObject, known), s.alarm(n.pieces, wholeRow, "record"), l.repeatsKey(n.fields), s.alarm(n.pieces, repeatedKey, "record"))
}

// repeatsKey is true of a record that has the key of one of the fields twice.
func (l *layout) repeatsKey(fields []*field) string {
	keys := keysOf(fields)
	// Searching the text is quicker than parsing it, unless there are many keys.
	suspect := "json_keys(text) <> " + stringList(keysOf(l.allFields()))
	if len(keys) <= 4 && len(keys) < len(l.Fields) {
		suspect = "false"
		for _, key := range keys {
			suspect += fmt.Sprintf(" OR len(string_split(text, %[1]s)) > 2", duck.String(jsonQuote(key)))
		}
	}
	wanted := "list_filter(json_keys(text), lambda k: k IN " + stringList(keys) + ")"
	return ifElse(suspect, "len("+wanted+") > list_unique("+wanted+")", "false")
}

// sampledKeys are those that inference knows of.
func (l *layout) sampledKeys() []string { return slices.Concat(keysOf(l.allFields()), l.JSON.others) }

func keysOf(fields []*field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.Reading.Key
	}
	return keys
}

// MayLackColumns reports whether the columns come from a sample of JSON records.
// A scan of them all fails on a record that has another key.
func (s *Source) MayLackColumns() bool {
	return !s.Declared && slices.ContainsFunc(s.Layouts, func(l *layout) bool { return l.JSON != nil && !l.JSON.Proven })
}
