package server

// PublicByRoute has every mounted "METHOD pattern", and whether it needs no token.
func (s *Server) PublicByRoute() map[string]bool {
	public := map[string]bool{}
	for pattern, m := range s.table() {
		for method, r := range m {
			public[method+" "+pattern] = r.need == needsNothing
		}
	}
	return public
}
