- id: misexpected
  status: fail
  reason: 'y: 1 of 2 elements wrong; only the last axis-0 position'
- id: wrong
  status: fail
  reason: 'y: 7 of 8 elements wrong'
