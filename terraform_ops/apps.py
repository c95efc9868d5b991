from django.apps import AppConfig


class TerraformOpsConfig(AppConfig):
    name = "terraform_ops"
    verbose_name = "Terraform"

    def ready(self) -> None:
        from infrastructure.options import FINDERS
        from jobs.handlers import register
        from terraform_ops.day2.drift import CheckDrift, FindDrift
        from terraform_ops.day2.sequences import RetryOrder, UpdateResource, UpgradeResource
        from terraform_ops.day2.upgrades import ApplyHarmless, PreviewStep, PreviewUpgrade, PreviewUpgrades
        from terraform_ops.handlers import TerraformDeploy, TerraformDestroy
        from terraform_ops.onboarding.checking import CheckOnboarded
        from terraform_ops.parsing import ParseState
        from terraform_ops.providers.checking import CheckProvider
        from terraform_ops.providers.options import LookUpOptions, find_options
        from terraform_ops.publishing import PrepareSource
        from terraform_ops.servers.power import PowerServer
        from terraform_ops.servers.syncing import SyncVMs

        register(TerraformDeploy(), TerraformDestroy(), ParseState(), PrepareSource())
        register(SyncVMs(), PowerServer(), CheckOnboarded())
        register(CheckProvider(), LookUpOptions())
        register(UpdateResource(), UpgradeResource(), RetryOrder(), CheckDrift(), FindDrift())
        register(PreviewUpgrades(), PreviewUpgrade(), PreviewStep(), ApplyHarmless())
        FINDERS.append(find_options)
