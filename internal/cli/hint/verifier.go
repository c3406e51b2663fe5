package hint

var verifierHints = table{}
