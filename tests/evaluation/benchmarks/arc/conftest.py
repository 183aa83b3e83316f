from tests.env_adapters.arc.fixtures import away_from_the_public_server, games

__all__ = ["away_from_the_public_server", "games"]
