package workload

import (
	"cmp"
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
	if d.Trades, d.Symbols = shape.generate(w.corrections); w.corrections {
		d.Schema = table.MustSchema(d.Schema.String() + ", id LONG")
	}
	for input := range w.inputs {
		b, err := d.columns(func(t Trade) bool { return w.inputs == 1 || t.Second == (input == 1) })
		if err != nil {
			return nil, err
		}
		d.Inputs = append(d.Inputs, b)
		whole := b.Arrow()
		for from := 0; from < b.Len(); from += RecordRows {
			to := min(from+RecordRows, b.Len())
			record := whole.NewSlice(int64(from), int64(to))
			if shape.Strings || shape.FreshDictionary {
				if record, err = respell(b.Slice(from, to), shape.Strings); err != nil {
					return nil, err
				}
			}
			d.Records = append(d.Records, Record{record, input, b.Column("time").Longs()[from]})
		}
	}
	if w.inputs > 1 {
		slices.SortStableFunc(d.Records, func(a, b Record) int { return cmp.Compare(a.first, b.first) })
	}
	return d, nil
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
		if c[3].AppendDouble(t.Size); len(c) > 4 {
			c[4].AppendLong(t.ID)
		}
	}
	copy(c[0].FillCodes(len(codes), column.NewDictionary(column.Strings(d.Symbols))), codes)
	return out.Batch()
}

// respell returns b with sym as plain text, or with a dictionary of its own.
func respell(b table.Batch, plain bool) (arrow.Record, error) {
	texts, err := table.Values[string](b, "sym")
	if err != nil {
		return nil, err
	}
	fields, columns := b.Schema().Fields(), slices.Clone(b.Columns())
	if columns[0] = column.Symbols(texts); plain {
		fields[0].Type, columns[0] = column.String, column.Strings(texts)
	}
	schema, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	b, err = table.NewBatch(schema, columns...)
	return b.Arrow(), err
}
