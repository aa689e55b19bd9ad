package backlog

// Group is who consumes for a processor, where the source says: the members of a Kafka group.
type Group struct {
	Members int
	// Unassigned counts the members that hold no part.
	Unassigned int
	// State, Protocol, ProtocolType and Coordinator are in the source's own words.
	State        string
	Protocol     string
	ProtocolType string
	Coordinator  int
	Assignments  []Assignment
}

// Assignment says how many members hold how many parts of a topic.
type Assignment struct {
	Topic   string
	Members int
	Parts   int
}
