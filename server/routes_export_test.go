package server

import (
	"slices"
	"strings"
)

// Route is a line of the route table, for tests that must miss none.
type Route struct{ Method, Pattern string }

func (r Route) String() string { return r.Method + " " + r.Pattern }

// Routes lists the route table.
func (s *Server) Routes() (all []Route) {
	for pattern, m := range s.table() {
		for method := range m {
			all = append(all, Route{method, pattern})
		}
	}
	slices.SortFunc(all, func(a, b Route) int { return strings.Compare(a.String(), b.String()) })
	return all
}
