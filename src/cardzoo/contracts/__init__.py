"""`cardzoo.check_game`: what must hold in every game, checked on episodes that it plays."""
