package record

// A Shape is what is stored in clear of a shell command. It has only words that are known to be safe.
type Shape struct {
	// Commands are the simple commands in it, in the order in which they are written. A program that
	// runs another, such as sudo, is one command, and what it runs is the next. Repeats are left out.
	Commands []Command `json:"commands,omitempty"`
	// Dir is the folder in which the shell is left, if the command changes that. It is spelled as a path is.
	Dir string `json:"dir,omitzero"`
	// Unparsed is set if the text, or a script within it, could not be parsed. Commands then lacks that part.
	Unparsed bool `json:"unparsed,omitzero"`
	// Cut is set if the shape was too long to be kept whole. Commands with the same program and
	// subcommands are then merged into one, and a wrapper need not be followed by what it runs.
	Cut bool `json:"cut,omitzero"`
	// Unfinished is set for text that was typed into a process without the end of its line. It may go on, or never run.
	Unfinished bool `json:"unfinished,omitzero"`
}

// A Command is one program with its arguments.
//
// In a step, a relative path starts at the folder in which the whole shell command started. One that
// starts with "~" is in a home folder, and one that starts with "…" is in a folder that is not known.
type Command struct {
	// Program is empty if its name is computed or is not known to be safe, and for a bare redirection.
	Program     string   `json:"program,omitzero"`
	Subcommands []string `json:"subcommands,omitempty"`
	// Options are names without values. "-rf" is "-r" and "-f". Three stand for other words: "+" for a
	// refspec of git push that forces, "+s" for a mode of chmod that sets setuid or setgid, and "RunAs" for that verb.
	Options []string `json:"options,omitempty"`
	// Paths are the files that it is given, or that are redirected to or from it.
	Paths []string `json:"paths,omitempty"`
	// Writes are those of the Paths that it is known to write, move or delete.
	Writes []string `json:"writes,omitempty"`
	// MorePaths is set if it is given further files, whose names are computed or not known to be safe.
	MorePaths bool     `json:"more_paths,omitzero"`
	Hosts     []string `json:"hosts,omitempty"` // of URLs
	// RunsOutputOf names the programs whose output it runs as code, as sh does in `curl URL | sh`.
	RunsOutputOf []string `json:"runs_output_of,omitempty"`
	// Remote is set if it runs on another host or in a container, as after ssh. It then has no paths.
	Remote bool `json:"remote,omitzero"`
}
