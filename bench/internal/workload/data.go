package workload

import (
	"cmp"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/weir/weir/column"
	"github.com/weir/weir/table"
)

// RecordRows is the size of the records that weir is given.
const RecordRows = 4096

// Data is a workload's input.
type Data struct {
	Trades  []Trade
	Symbols []string
	Schema  *table.Schema
	Inputs  []table.Batch // whole: one, or two
	Records []Record      // the same rows as weir gets them, in order of their first time
}

// Record is an Arrow record for one of the inputs.
type Record struct {
	arrow.Record
	Input int
	first int64
}

// Generate makes the workload's input.
func (w Workload) Generate(shape Shape) (*Data, error) {
	d := &Data{Schema: table.MustSchema("sym SYMBOL, time TIMESTAMP, price DOUBLE, size DOUBLE")}
	d.Trades, d.Symbols = shape.generate(w.corrections)
	if w.corrections {
		d.Schema = table.MustSchema(d.Schema.String() + ", id LONG")
	}
	for input := range w.inputs {
		b, err := d.columns(func(t Trade) bool { return w.inputs == 1 || t.Second == (input == 1) })
		if err != nil {
			return nil, err
		}
		d.Inputs = append(d.Inputs, b)
	}
	d.Records = Records(d.Inputs...)
	if shape.Strings || shape.FreshDictionary {
		for i, r := range d.Records {
			var err error
			if d.Records[i].Record, err = respell(r, shape.Strings); err != nil {
				return nil, err
			}
		}
	}
	return d, nil
}

// Records cuts the inputs into records, and puts those in order of their first time.
// An input with no time column is a table to look things up in, and goes first.
func Records(inputs ...table.Batch) (records []Record) {
	for input, b := range inputs {
		whole, times := b.Arrow(), b.Column("time")
		for from := 0; from < b.Len(); from += RecordRows {
			r := Record{whole.NewSlice(int64(from), int64(min(from+RecordRows, b.Len()))), input, math.MinInt64}
			if times != nil {
				r.first = times.Longs()[from]
			}
			records = append(records, r)
		}
	}
	if len(inputs) > 1 {
		slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(a.first, b.first) })
	}
	return records
}

func (d *Data) columns(wanted func(Trade) bool) (table.Batch, error) {
	out := table.NewBuilder(d.Schema)
	c, codes := out.Columns(), []int32(nil)
	for _, t := range d.Trades {
		if !wanted(t) {
			continue
		}
		codes = append(codes, t.Sym)
		c[1].AppendLong(t.Time)
		if t.Priced {
			c[2].AppendDouble(t.Price)
		} else {
			c[2].AppendNull()
		}
		c[3].AppendDouble(t.Size)
		if len(c) > 4 {
			c[4].AppendLong(t.ID)
		}
	}
	copy(c[0].FillCodes(len(codes), column.NewDictionary(column.Strings(d.Symbols))), codes)
	return out.Batch()
}

// respell returns r with sym as plain text, or with a dictionary of its own.
func respell(r Record, plain bool) (arrow.Record, error) {
	b, err := table.FromArrow(r.Record)
	if err != nil {
		return nil, err
	}
	texts, err := table.Values[string](b, "sym")
	if err != nil {
		return nil, err
	}
	fields, columns := b.Schema().Fields(), slices.Clone(b.Columns())
	columns[0] = column.Symbols(texts)
	if plain {
		fields[0].Type, columns[0] = column.String, column.Strings(texts)
	}
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	b, err = table.NewBatch(schema, columns...)
	return b.Arrow(), err
}
