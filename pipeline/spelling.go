package pipeline

import (
	"errors"
	"slices"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/internal/encoding/colname"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/merge"
	"github.com/weir/weir/table"
)

// A speller gives inferred columns the names that the pipeline calls them by, where
// a file's header differs only in letter case or spaces, as declaring them would.
// It goes by what fails to build, so a pipeline that fits its files is left alone.
type speller struct {
	pipeline *Pipeline
	inferred []string
	grounds  map[[2]string]ground // by source and folded name
}

// ground is why a column has its spelling. Only a stronger one changes it, so
// steps that disagree end in an error.
type ground int

const (
	fromFile  ground = iota
	fromMerge        // another input of a merge spells it so
	fromPipeline
)

// newSpeller is called before the sources are opened.
func newSpeller(p *Pipeline) *speller {
	s := &speller{pipeline: p, grounds: map[[2]string]ground{}}
	for _, source := range p.Sources {
		if source.Options.Schema == nil {
			s.inferred = append(s.inferred, source.Name)
		}
	}
	return s
}

// build is [Pipeline.Build], once the sources have their columns.
func (s *speller) build(config dag.Config) (*dag.Graph, error) {
	for {
		g, err := s.pipeline.Build(config)
		all, ok := err.(interface{ Unwrap() []error })
		if !ok || len(s.inferred) == 0 || !slices.ContainsFunc(all.Unwrap(), s.mend) {
			return g, err
		}
	}
}

// mend reports whether it renamed a column that the mistake may be about.
func (s *speller) mend(err error) (renamed bool) {
	failure, ok := errors.AsType[*dag.NodeError](err)
	if !ok {
		return false
	}
	sources := s.pipeline.sourcesOf(failure.Node)
	var wanted []string
	why := fromPipeline
	if missing, ok := errors.AsType[*suggest.MissingError](err); ok && missing.Kind == "column" {
		wanted = append(wanted, missing.Name)
	} else if s.isMerge(failure.Node) {
		wanted, why = s.commonNames(sources), fromMerge
	}
	for _, source := range sources {
		for _, name := range wanted {
			renamed = s.rename(source, name, why) || renamed
		}
	}
	return renamed
}

func (s *speller) isMerge(node string) bool {
	return slices.ContainsFunc(s.pipeline.Steps, func(step Step) bool {
		_, isMerge := step.Config.(merge.Config)
		_, isUnion := step.Config.(merge.Union)
		return (isMerge || isUnion) && step.Name == node
	})
}

// commonNames returns one spelling for each column of the sources: the first of
// those with the strongest ground.
func (s *speller) commonNames(sources []*Source) (names []string) {
	seen := map[string]bool{}
	for why := fromPipeline; why >= fromFile; why-- {
		for _, source := range sources {
			for _, name := range source.Options.Schema.Names() {
				if folded := colname.Fold(name); !seen[folded] && s.groundOf(source, folded) == why {
					seen[folded], names = true, append(names, name)
				}
			}
		}
	}
	return names
}

func (s *speller) groundOf(source *Source, folded string) ground {
	if !slices.Contains(s.inferred, source.Name) {
		return fromPipeline
	}
	return s.grounds[[2]string{source.Name, folded}]
}

// rename gives the name to the one column that is spelled like it, if there is one.
func (s *speller) rename(source *Source, name string, why ground) bool {
	schema, folded := source.Options.Schema, colname.Fold(name)
	at, err := colname.Bind([]string{name}, schema.Names())
	if err != nil || s.groundOf(source, folded) >= why || schema.Index(name) >= 0 {
		return false
	}
	if schema, err = withName(schema, at[0], name); err != nil {
		return false
	}
	source.Options.Schema, s.grounds[[2]string{source.Name, folded}] = schema, why
	return true
}

// withName renames a column, also where the schema's revision names it.
func withName(schema *table.Schema, at int, name string) (*table.Schema, error) {
	fields, r := schema.Fields(), schema.Revision()
	mentions := []*string{&fields[at].Name, &r.StatusColumn, &r.Time}
	for _, list := range [][]string{r.RowKey, r.Group} {
		for i := range list {
			mentions = append(mentions, &list[i])
		}
	}
	for _, mention := range mentions {
		if *mention == schema.Field(at).Name {
			*mention = name
		}
	}
	renamed, err := table.NewSchema(fields...)
	if err != nil {
		return nil, err
	}
	return renamed.WithRevision(r)
}
