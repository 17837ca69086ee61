"""Powertools' cached reader of Parameter Store, behind `ssm:` references."""

from typing import Any

from aws_lambda_powertools.utilities.parameters import SSMProvider


class ParameterStore(SSMProvider):
    def _get(self, name: str, decrypt: bool = False, **sdk_options: Any) -> str:
        """A missing parameter is blank, and so is cached too: strangers' requests cannot hammer Parameter Store."""
        try:
            return super()._get(name, decrypt, **sdk_options)
        except self.client.exceptions.ParameterNotFound:
            return ""
